package nodetests

import (
	"cmp"
	"encoding/json"
	"strings"
)

// The format is that of dcgmi/Diag.cpp in https://github.com/NVIDIA/DCGM, from version 3.0.4 to 4.6.0.
type (
	diagReport struct {
		RuntimeError string `json:"runtime_error"`
		Categories   []struct {
			Name  string     `json:"category"`
			Tests []diagTest `json:"tests"`
		} `json:"test_categories"`
	}
	diagTest struct {
		Name    string       `json:"name"`
		Results []diagResult `json:"results"`
		Summary *diagResult  `json:"test_summary"` // from 4.0
	}
	diagResult struct {
		Status      string       `json:"status"`
		Warnings    diagWarnings `json:"warnings"`
		ErrorID     int          `json:"error_id"`     // in 3.2
		OldGPU      string       `json:"gpu_ids"`      // up to 3.2; one GPU, in spite of the name
		GPU         json.Number  `json:"gpu_id"`       // in 3.3
		EntityGroup string       `json:"entity_group"` // from 4.0
		Entity      json.Number  `json:"entity_id"`    // from 4.0
	}
	diagWarnings []diagWarning
	diagWarning  struct {
		Text           string `json:"warning"`
		DeploymentText string `json:"warnings"` // the key in the deployment checks of 3.3
		ID             int    `json:"error_id"`
	}
)

// UnmarshalJSON also accepts the single string of the versions up to 3.2.
func (w *diagWarnings) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) != nil {
		return json.Unmarshal(data, (*[]diagWarning)(w))
	}
	if text != "" {
		*w = diagWarnings{{Text: text}}
	}
	return nil
}

// readDiag parses the report. dcgmi may print a message before it.
func readDiag(text string) *diagReport {
	var root struct {
		V3 *diagReport `json:"DCGM GPU Diagnostic"`
		V4 *diagReport `json:"DCGM Diagnostic"`
	}
	start := strings.IndexByte(text, '{')
	if start < 0 || json.NewDecoder(strings.NewReader(text[start:])).Decode(&root) != nil {
		return nil
	}
	return cmp.Or(root.V4, root.V3)
}

// key returns the test's name as DCGM 4 spells it, without the suffix "_test".
func (t *diagTest) key() string {
	name := strings.ReplaceAll(strings.ToLower(oneLine(t.Name)), " ", "_")
	return strings.TrimSuffix(strings.TrimPrefix(name, "gpu_"), "_test")
}

// gpu returns the number of the result's GPU, or "" if it is not about one GPU.
func (r *diagResult) gpu() string {
	if r.EntityGroup == "GPU" {
		return string(r.Entity)
	}
	id := cmp.Or(string(r.GPU), r.OldGPU)
	if len(id) > 2 || strings.HasPrefix(id, "-") { // an error of the whole node has a number that no GPU has
		return ""
	}
	return id
}
