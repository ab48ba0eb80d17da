package config

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"gpuctl/test/golden"
)

// literal matches the parts of a setting's plain-text meaning that should be formatted as code: flags, paths, variables and keys.
var literal = regexp.MustCompile(`\[USER@\]HOST|\B--?[[:alpha:]][\w-]*|[~$][\w/.-]*\w|\b\w+[_=.]\w[\w.]*\w`)

func prose(s Setting) string {
	text := literal.ReplaceAllString(s.Meaning, "`$0`")
	if len(s.Choices) > 0 {
		text += " One of " + golden.Code(s.Choices...) + "."
	}
	if s.Flag != "" {
		text += " As `--" + s.Flag + "`."
	}
	if s.Example != "" {
		text += " For example, " + golden.Code(s.Example) + "."
	}
	if s.See != "" {
		text += " [More](../" + s.See + ")"
	}
	return text
}

func TestGoldenReference(t *testing.T) {
	sections, rows := []Setting{{}}, map[string][][]string{}
	for _, s := range Settings() {
		if !strings.HasSuffix(s.Meaning, ".") {
			t.Errorf("%s needs a sentence in its doc tag", s.Key)
		}
		if s.Shape == Section {
			sections = append(sections, s)
			continue
		}
		section := s.Key[:max(0, strings.Index(s.Key, "."))]
		rows[section] = append(rows[section], []string{golden.Code(s.Key), golden.Code(s.Default), prose(s)})
	}
	page := golden.NewPage("Config keys", "the tags of config.Config")
	page.Block("A dot in a key stands for a level of indentation. [Configuration](../start/configuration.md) says where the files are, and which setting wins.")
	for _, s := range sections {
		page.Block("## %s", cmp.Or(s.Key, "At the top"))
		if s.Key != "" {
			page.Block("%s", prose(s))
		}
		page.Table([]string{"Key", "Default", "Meaning"}, rows[s.Key])
	}
	golden.File(t, "../../docs/reference/config.md", page.String())
}

func TestGoldenKeys(t *testing.T) {
	var lines []string
	promise := func(key string, of reflect.Type, choices []string) {
		if of.Kind() == reflect.Struct || of.Kind() == reflect.Slice && of.Elem().Kind() == reflect.Struct {
			lines = append(lines, key+" section")
		} else if len(choices) == 0 {
			lines = append(lines, fmt.Sprint(key, " ", of))
		}
		for _, choice := range choices {
			lines = append(lines, key+" takes "+choice)
		}
	}
	for _, s := range Settings() {
		promise(s.Key, Default().field(s.Key).Type(), s.Choices)
	}
	for f := range reflect.TypeFor[Command]().Fields() {
		promise("commands.NAME."+f.Tag.Get("yaml"), f.Type, strings.Fields(f.Tag.Get("choices")))
	}
	golden.Promised(t, "testdata/promised-keys.txt", lines)
}
