package config

import (
	"regexp"
	"strings"
)

// hidden stands in for a secret, whatever its length.
const hidden = "xxxxx"

var (
	urlScheme     = regexp.MustCompile(`^[[:alpha:]]+://`)
	loginPassword = regexp.MustCompile(`(?s):.*@`)
	// These options of ssh hold a command or a variable.
	openOption = regexp.MustCompile(`(?is)(command|setenv)([\s=]+).*`)
)

// hide takes out of a value whatever could be a credential. kind is its field's "secret" tag.
func hide(kind, value string) string {
	switch {
	case kind == "" || value == "":
		return value
	case kind == "url":
		return hideInURL(value)
	case kind == "login":
		scheme := urlScheme.FindString(value)
		return scheme + loginPassword.ReplaceAllString(value[len(scheme):], ":"+hidden+"@")
	case kind == "ssh-option":
		return openOption.ReplaceAllString(value, "$1${2}"+hidden)
	default:
		return hidden
	}
}

// hideInURL keeps the scheme, the host and the path. It does not parse, since a password with a / or a # in it would not.
func hideInURL(url string) string {
	scheme := urlScheme.FindString(url)
	rest := url[len(scheme):]
	user, query := strings.LastIndex(rest, "@"), strings.IndexAny(rest, "?#")
	if query >= 0 && query < user { // either may be part of the other
		return scheme + hidden
	}
	if query >= 0 {
		rest = rest[:query+1] + hidden
	}
	if user >= 0 {
		rest = hidden + rest[user:]
	}
	return scheme + rest
}
