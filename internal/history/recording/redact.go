package recording

import (
	"regexp"
	"strings"
)

const credential = `(?:password|passwd|secret|token|signature|(?:api|access|secret|private)[_-]?key)`

var (
	urlUser = regexp.MustCompile(`(://)[^/\s"']+@`)
	secret  = regexp.MustCompile(`(?i)(\b[\w.-]*` + credential + `(?:["']?(?:=|: )["']?)|--[\w-]*` + credential + ` |\bbearer |authorization: basic )[^\s&"']+`)
	// harmless matches a language model's tokens, and error messages that go on after "token: ". Neither is a secret.
	harmless = regexp.MustCompile(`(?i)^[\w.-]*(?:eos|bos|pad|unk|sep|cls|mask|per)[_-]token|^token: `)
)

// redact hides what looks like a credential: a URL's user and password, a bearer token,
// and the value in such as HF_TOKEN=…, ?api_key=…, "password": "…" or --hf-token ….
func redact(s string) string {
	if strings.Contains(s, "://") {
		s = urlUser.ReplaceAllString(s, "${1}xxxxx@")
	}
	if !strings.ContainsAny(s, "= ") {
		return s
	}
	return secret.ReplaceAllStringFunc(s, func(found string) string {
		if harmless.MatchString(found) {
			return found
		}
		return secret.ReplaceAllString(found, "${1}xxxxx")
	})
}
