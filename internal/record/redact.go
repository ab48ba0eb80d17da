package record

import (
	"regexp"
	"strings"
)

var (
	urlUser = regexp.MustCompile(`(://)[^/\s"']+@`)
	secret  = regexp.MustCompile(`(?i)((?:password|passwd|secret|token|signature|(?:api|access|secret|private)[_-]?key)=["']?|\bbearer |authorization: basic )[^\s&"']+`)
)

// redact hides what looks like a credential: a URL's user and password, a bearer
// token, and the value in such as HF_TOKEN=… or ?api_key=….
func redact(s string) string {
	if strings.Contains(s, "://") {
		s = urlUser.ReplaceAllString(s, "${1}xxxxx@")
	}
	if strings.ContainsAny(s, "= ") {
		s = secret.ReplaceAllString(s, "${1}xxxxx")
	}
	return s
}
