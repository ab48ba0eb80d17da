package notify

import (
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"

	"gpuctl/test/expect"
)

var escapes = map[string]string{
	"@channel <!here> <@U1> #ops ~town-square": "＠channel ‹!here› ‹＠U1› ＃ops ～town-square",
	"&#64;all &commat;all":                     "＆＃64;all ＆commat;all",
	"https://example.org/a ssh://10.0.0.1":     "https[:]//example[.]org/a ssh[:]//10.0.0.1",
	"www.163 MAILTO:tel:1 http:(a)":            "www[.]163 MAILTO[:]tel[:]1 http[:] (a)",
	"see [a](b) and ![c](d)":                   "see [a] (b) and ![c] (d)",
	"[a]: /b":                                  "［a]: /b",
	"```\n`a`":                                 `'''\n'a'`,
	"gpu[01-04]: 0000:3b:00.0 has 570.124.06.": "gpu[01-04]: 0000:3b:00.0 has 570.124.06.",
	strings.Repeat("é", maxTextRunes+1):        strings.Repeat("é", maxTextRunes) + "…",
}

func TestEscape(t *testing.T) {
	for text, want := range escapes {
		expect.Equal(t, escape(text), want)
	}
}

// Mattermost's markup is GitHub's Markdown, and Slack's links and mentions are in angle brackets.
func FuzzEscape(f *testing.F) {
	for text := range escapes {
		f.Add(text)
	}
	markdown := goldmark.New(goldmark.WithExtensions(extension.GFM))
	f.Fuzz(func(t *testing.T, text string) {
		escaped := escape(text)
		var html strings.Builder
		expect.OK(t, markdown.Convert([]byte(escaped+"\n\n[a]"), &html))
		if strings.ContainsAny(escaped, "@#~<>&`\n") || strings.Contains(html.String(), "<a ") || strings.Contains(html.String(), "<img ") {
			t.Errorf("%q becomes %q, and then %q", text, escaped, html.String())
		}
	})
}
