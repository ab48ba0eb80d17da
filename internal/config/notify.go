package config

import (
	"fmt"
	"strings"

	"gpuctl/formats/endpoint"
)

// Notify holds the settings under notify.
type Notify struct {
	Webhook      string `yaml:"webhook" secret:"url" doc:"An incoming webhook, such as Slack's or Mattermost's." example:"https://chat.example.org/hooks/TOKEN"`
	Alertmanager string `yaml:"alertmanager" secret:"url" doc:"The URL of Alertmanager." example:"http://alertmanager:9093"`
}

// URLs returns the two URLs. One that is not set is nil.
func (n Notify) URLs() (webhook, alertmanager *endpoint.URL, err error) {
	webhook, err = optionalURL("notify.webhook", n.Webhook)
	if err != nil {
		return nil, nil, err
	}
	alertmanager, err = optionalURL("notify.alertmanager", strings.TrimSuffix(n.Alertmanager, "/api/v2/alerts"))
	return webhook, alertmanager, err
}

func optionalURL(key, text string) (*endpoint.URL, error) {
	if text == "" {
		return nil, nil
	}
	u, err := endpoint.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s in the config: %w", key, err)
	}
	return &u, nil
}
