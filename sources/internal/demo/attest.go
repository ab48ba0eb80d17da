package demo

import (
	_ "embed"
	"strings"
	"text/template"
	"time"
)

//go:embed attest.yaml
var attestTemplate string

// AttestationFile returns the text of the simulated site's attestation file. Its dates are relative to now, so it never expires.
func AttestationFile(now time.Time) (string, error) {
	ago := func(days int) string { return now.AddDate(0, 0, -days).Format(time.DateOnly) }
	file, err := template.New("attest.yaml").Funcs(template.FuncMap{"ago": ago}).Parse(attestTemplate)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	err = file.Execute(&text, map[string]string{"DataPath": DataPath})
	return text.String(), err
}
