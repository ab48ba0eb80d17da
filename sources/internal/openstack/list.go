package openstack

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"time"

	"gpuctl/formats/limit"
	"gpuctl/sources/internal/skew"
)

// list reads every page of a collection. It also returns the server's time at the first page, or zero if there is no Date header.
//
// It takes only the marker from a link to the next page. Behind a proxy the rest of the link is often wrong, and following it
// would send the token to the wrong place.
func list[T any](ctx context.Context, c *Cloud, s service, path, key string, filter url.Values) (all []T, at time.Time, err error) {
	query, seen := url.Values{}, map[string]bool{}
	maps.Copy(query, filter)
	for {
		var page map[string]json.RawMessage
		r := request{service: s, method: http.MethodGet, path: path, reply: &page}
		if len(query) > 0 {
			r.path += "?" + query.Encode()
		}
		header, err := c.send(ctx, r)
		if err != nil {
			return nil, at, err
		}
		if len(seen) == 0 {
			at = skew.Date(header)
		}
		var items []T
		if err := json.Unmarshal(page[key], &items); len(page[key]) == 0 || err == nil && items == nil {
			return nil, at, missingKeyError(s, path, key)
		} else if err != nil {
			return nil, at, fmt.Errorf("%s answered GET %s in a form that gpuctl does not know: %w", s.name, path, err)
		}
		all = append(all, items...)
		if err := limit.CheckItems(max(len(all), len(seen))); err != nil { // pages may be empty
			return nil, at, fmt.Errorf("gpuctl stopped reading %s's list of %s: %w", s.name, key, err)
		}

		link := nextLink(page, key)
		if link == "" {
			return all, at, nil
		}
		next, err := url.Parse(link)
		if err != nil || !next.Query().Has("marker") || seen[next.Query().Get("marker")] {
			return nil, at, fmt.Errorf("%s has more pages of %s, but its link to the next page returns nothing new", s.name, path)
		}
		seen[next.Query().Get("marker")] = true
		query.Set("marker", next.Query().Get("marker"))
	}
}

// nextLink returns the link to the next page in the format of Ironic and Magnum, or of Nova. It returns "" on the last page.
func nextLink(page map[string]json.RawMessage, key string) (next string) {
	var links []struct{ Rel, Href string }
	_, _ = json.Unmarshal(page["next"], &next), json.Unmarshal(page[key+"_links"], &links)
	for _, link := range links {
		if link.Rel == "next" {
			return link.Href
		}
	}
	return next
}
