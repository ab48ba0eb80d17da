package questionnaire

import (
	"context"
	"strings"

	"gpuctl/internal/config/attest"
)

// A profileQuestion asks for one key of the profile.
type profileQuestion struct {
	key, text string
	choices   []string // nil for an absolute path
}

var profileQuestions = []profileQuestion{
	{"operator", "Is the cluster rented out (provider), or used by its owner (in-house)?", []string{"provider", "in-house"}},
	{"tenants", "How many tenants (customers or organisations) use the cluster?", []string{"one", "many"}},
	{"tenants_have_root", "Do tenants have root on the nodes?", []string{"yes", "no"}},
	{"data_path", "In which directory is shared data kept? Give an absolute path, such as /data.", nil},
	{"nfs_backend", "What serves NFS: a parallel file system, such as VAST, or a plain server? Skip this if there is no NFS.", []string{"parallel", "plain"}},
	{"dpu_zero_trust", "Do the BlueField DPUs run in zero-trust mode? Skip this if there are none.", []string{"yes", "no"}},
}

func (s *session) askProfile(ctx context.Context) error {
	s.heading("%s: the kind of cluster", profileCategory)
	// A person who has reached the criteria has skipped the open questions here on purpose, and is not asked again.
	resuming := len(s.declared.Attestations) > 0 && s.declared.Profile.Operator != ""
	for _, q := range profileQuestions {
		old := attest.ProfileValue(s.declared.Profile, q.key)
		switch {
		case s.review || old == "" && !resuming:
			if err := s.askProfileKey(ctx, q, old); err != nil {
				return err
			}
		case old == "":
			s.say("%s: no answer", q.key)
		default:
			s.say("%s: %s", q.key, old)
		}
	}
	return nil
}

func (s *session) askProfileKey(ctx context.Context, q profileQuestion, old string) error {
	s.say("\n%s", q.text)
	if old != "" {
		s.say("Current answer: %s. Press Enter to keep it.", old)
	}
	value, err := s.readProfileValue(ctx, q)
	if value == "" {
		return err
	}
	return s.noteSaved(s.file.SetProfile(q.key, value))
}

func (s *session) readProfileValue(ctx context.Context, q profileQuestion) (string, error) {
	if q.choices != nil {
		return s.choose(ctx, "Answer", q.choices)
	}
	for {
		path, err := s.read(ctx, "Path")
		if path == "" || strings.HasPrefix(path, "/") {
			return path, err
		}
		s.say("The path must begin with /.")
	}
}
