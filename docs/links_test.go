package docs_test

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"gpuctl/test/expect"
)

// A page is what a link can lead from and to.
type page struct {
	links   []string
	anchors map[string]bool
}

// notInAnchor is what GitHub drops from a heading.
var notInAnchor = regexp.MustCompile(`[^\pL\pN_ -]`)

func readPage(t *testing.T, path string) page {
	t.Helper()
	source, err := os.ReadFile(path)
	expect.OK(t, err)
	p := page{anchors: map[string]bool{}}
	tree := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	expect.OK(t, ast.Walk(tree, func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch n := n.(type) {
		case *ast.Link:
			p.links = append(p.links, string(n.Destination))
		case *ast.Image:
			p.links = append(p.links, string(n.Destination))
		case *ast.Heading:
			first := strings.ReplaceAll(string(notInAnchor.ReplaceAll(bytes.ToLower(wordsOf(n, source)), nil)), " ", "-")
			anchor := first
			for i := 1; p.anchors[anchor]; i++ {
				anchor = fmt.Sprint(first, "-", i)
			}
			p.anchors[anchor] = true
		}
		return ast.WalkContinue, nil
	}))
	return p
}

func wordsOf(n ast.Node, source []byte) (words []byte) {
	if leaf, ok := n.(*ast.Text); ok {
		return leaf.Value(source)
	}
	for child := n.FirstChild(); child != nil; child = child.NextSibling() {
		words = append(words, wordsOf(child, source)...)
	}
	return words
}

// checkTarget checks that the file at path exists. If anchor is not empty, the file must also have that heading.
func checkTarget(t *testing.T, path, anchor string) error {
	t.Helper()
	if _, err := os.Stat(path); err != nil {
		return errors.New("the manual has no such file")
	}
	if anchor != "" && !readPage(t, path).anchors[anchor] {
		return errors.New("that page has no such heading")
	}
	return nil
}

// filesUnder lists the files under root, relative to it. It does not enter the folders with the given names.
func filesUnder(t *testing.T, root string, skipped ...string) (names []string) {
	t.Helper()
	expect.OK(t, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains(skipped, entry.Name()):
			return fs.SkipDir
		case entry.Type().IsRegular():
			names = append(names, name)
		}
		return nil
	}))
	return names
}

// The links are checked in the copy that the packages ship, so a link to a source file fails too.
func TestEveryLinkLeadsToAShippedFile(t *testing.T) {
	manual := filepath.Join(t.TempDir(), "manual")
	if output, err := exec.CommandContext(t.Context(), "../scripts/manual", manual).CombinedOutput(); err != nil {
		t.Fatalf("scripts/manual: %v\n%s", err, output)
	}
	checked := 0
	for _, name := range filesUnder(t, manual) {
		if filepath.Ext(name) == ".go" {
			t.Errorf("the packages would ship %s", name)
		}
		if filepath.Ext(name) != ".md" {
			continue
		}
		for _, link := range readPage(t, filepath.Join(manual, name)).links {
			to, err := url.Parse(link)
			expect.OK(t, err)
			if to.IsAbs() {
				continue
			}
			checked++
			target := filepath.Join(manual, filepath.Dir(name), cmp.Or(to.Path, filepath.Base(name)))
			if err := checkTarget(t, target, to.Fragment); err != nil {
				t.Errorf("%s links to %s, but %v", name, link, err)
			}
		}
	}
	if checked == 0 {
		t.Error("no link was found")
	}
}

// mention matches the path of a page and its anchor, as in docs/start/slurm.md#rights. The path may also be relative or
// an installed one. It does not match inside any other path, such as a URL of another project's docs.
var mention = regexp.MustCompile(`(?:^|[^\w/-]|\.\./|/usr/share/doc/gpuctl[\w-]*/)(docs/[\w/-]+\.md)(?:#([\w-]+))?`)

func TestEveryMentionOfAPageLeadsToIt(t *testing.T) {
	checked := 0
	for _, name := range filesUnder(t, "..", ".git", "bin", "build", "dist", "testdata") {
		source, err := os.ReadFile(filepath.Join("..", name))
		expect.OK(t, err)
		isBinary := bytes.IndexByte(source, 0) >= 0
		if isBinary || !bytes.Contains(source, []byte("docs/")) {
			continue
		}
		for _, found := range mention.FindAllStringSubmatch(string(source), -1) {
			checked++
			path, anchor := found[1], found[2]
			if err := checkTarget(t, filepath.Join("..", path), anchor); err != nil {
				t.Errorf("%s mentions %s, but %v", name, strings.TrimSuffix(path+"#"+anchor, "#"), err)
			}
		}
	}
	if checked == 0 {
		t.Error("no mention was found")
	}
}
