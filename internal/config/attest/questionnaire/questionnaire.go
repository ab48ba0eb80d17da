// Package questionnaire asks a person the scorecard's questions that gpuctl cannot measure, and saves the answers in the attestation file.
package questionnaire

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"gpuctl/internal/config/attest"
	"gpuctl/scoring"
)

// profileCategory names the questions about the kind of cluster. They come first, because their answers exempt some criteria.
const profileCategory = "profile"

// Categories returns the categories that have questions, in the order in which they are asked.
func Categories() []string {
	names := []string{profileCategory}
	for _, c := range scoring.Catalogue() {
		if c.How == "attest" && !slices.Contains(names, c.Category) {
			names = append(names, c.Category)
		}
	}
	return names
}

// Options says where a questionnaire asks and saves.
type Options struct {
	File *attest.Editor
	// Category is one of [Categories], whose questions are all asked. If it is empty, every category's open questions are asked.
	Category string

	In    io.Reader
	Out   io.Writer
	Width int // of the terminal
}

// A session is one run of the questionnaire.
type session struct {
	*prompter
	file     *attest.Editor
	declared scoring.Declared
	review   bool   // ask the questions that have an answer too
	name     string // of the person who gave the last answer
	saved    int
}

// Run asks the questions. Each answer is saved at once, so it is not an error if the person stops, the input ends or ctx ends.
// A read of In may still be in progress when Run returns after ctx has ended.
func Run(ctx context.Context, opts Options) error {
	declared, err := opts.File.Read()
	if err != nil {
		return err
	}
	s := &session{prompter: newPrompter(opts), file: opts.File, declared: declared, review: opts.Category != ""}
	s.say("Each answer is saved in %s at once. Press Enter to skip a question. Type q to stop; you can continue later.", s.file.Path)
	for _, category := range Categories() {
		if err == nil && (opts.Category == "" || opts.Category == category) {
			err = s.askCategory(ctx, category)
		}
	}
	if err != nil && !errors.Is(err, errStopped) {
		return err
	}
	s.sayOutcome()
	return nil
}

func (s *session) askCategory(ctx context.Context, category string) error {
	if category == profileCategory {
		return s.askProfile(ctx)
	}
	criteria := s.criteria(category)
	if len(criteria) == 0 {
		s.heading("%s: no question applies to an in-house cluster", category)
		return nil
	}
	s.heading("%s: %d of %d answered", category, s.countAnswered(criteria), len(criteria))
	for i, c := range criteria {
		if s.answered(c) && !s.review {
			s.say("%s: %s", c.ID, describe(s.declared.Attestations[c.ID]))
			continue
		}
		s.say("\n[%d/%d] %s", i+1, len(criteria), c.ID)
		if err := s.askCriterion(ctx, c); err != nil {
			return err
		}
	}
	return nil
}

// criteria returns the criteria that a person must answer, of one category or, for "", of all.
func (s *session) criteria(category string) []scoring.CatalogueRow {
	return slices.DeleteFunc(scoring.Catalogue(), func(c scoring.CatalogueRow) bool {
		return c.How != "attest" || category != "" && c.Category != category || c.ExemptBy(s.declared.Profile) != ""
	})
}

// answered reports whether a criterion has an answer that has not expired.
func (s *session) answered(c scoring.CatalogueRow) bool {
	a, ok := s.declared.Attestations[c.ID]
	return ok && a.InForce(s.file.Now)
}

func (s *session) countAnswered(criteria []scoring.CatalogueRow) (n int) {
	for _, c := range criteria {
		if s.answered(c) {
			n++
		}
	}
	return n
}

var resultWords = map[scoring.Result]string{scoring.ResultPass: "yes", scoring.ResultFail: "no", scoring.ResultNotApplicable: "n/a"}

func describe(a scoring.Attestation) string {
	return fmt.Sprintf("%s (%s)", resultWords[a.Result], &a.Statement)
}

var ruleMarks = strings.NewReplacer(" [CM]", "", " [ours]", "", "CM", "ClusterMAX")

func (s *session) askCriterion(ctx context.Context, c scoring.CatalogueRow) error {
	s.say("%s.\nEvidence: %s", c.Expectation, ruleMarks.Replace(c.Rule))
	if c.Critical {
		s.say("This check is critical: without a pass, the cluster gets no tier.")
	}
	if c.Applies != "any" {
		s.say("Skip this question unless the cluster runs %s.", c.Applies)
	}
	old, hasOld := s.declared.Attestations[c.ID]
	if s.answered(c) {
		s.say("Current answer: %s. Press Enter to keep it.", describe(old))
	} else if hasOld {
		s.say("Expired answer: %s.", describe(old))
	}

	choices := []string{"yes", "no"}
	if c.MayBeExempt() {
		choices = append(choices, "n/a")
	}
	word, err := s.choose(ctx, "Is this true?", choices)
	if word == "" {
		return err
	}
	var answer scoring.Attestation
	for result, w := range resultWords {
		if w == word {
			answer.Result = result
		}
	}
	answer.Statement, err = s.askStatement(ctx, old, answer.Result)
	if err != nil {
		return err
	}
	return s.noteSaved(s.file.Attest(c.ID, answer))
}

// askStatement asks who gives a result, and on what evidence. old is the zero value if there was no answer before.
func (s *session) askStatement(ctx context.Context, old scoring.Attestation, result scoring.Result) (next scoring.Statement, err error) {
	question, suggestion := "Reason (a note, link or ticket)", ""
	if result == scoring.ResultPass {
		question = "Proof (a document, link or ticket)"
	}
	if result == old.Result {
		suggestion = old.Reference
	}
	next.Reference, err = s.require(ctx, question, suggestion)
	if err != nil {
		return next, err
	}
	next.Name, err = s.require(ctx, "Your name or team", s.name)
	if err != nil {
		return next, err
	}
	s.name = next.Name
	year, month, day := s.file.Now.Date()
	next.Date = time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
	if !old.Expires.IsZero() {
		next.Expires, err = s.askExpiry(ctx, next.Date, old.Expires)
	}
	return next, err
}

// askExpiry asks for a new end date, for an entry that has one.
func (s *session) askExpiry(ctx context.Context, today, suggestion time.Time) (time.Time, error) {
	if suggestion.Before(today) {
		suggestion = today.AddDate(1, 0, 0)
	}
	for {
		text, err := s.require(ctx, "Valid until", suggestion.Format(time.DateOnly))
		if err != nil {
			return time.Time{}, err
		}
		if date, err := time.Parse(time.DateOnly, text); err == nil && !date.Before(today) {
			return date, nil
		}
		s.say("Give today's date or a later one, such as %s.", suggestion.Format(time.DateOnly))
	}
}

// noteSaved takes the outcome of saving an answer, and reads the file again.
func (s *session) noteSaved(err error) error {
	if err != nil {
		return err
	}
	s.saved++
	s.declared, err = s.file.Read()
	return err
}

func (s *session) sayOutcome() {
	all := s.criteria("")
	answered := s.countAnswered(all)
	s.say("\nAnswers saved this time: %d, including any about the profile. In all, %d of %d checks have an answer.", s.saved, answered, len(all))
	if answered < len(all) {
		s.command("To continue:", "gpuctl score --ask --attest "+s.file.Path)
	}
	if answered > 0 {
		s.command("To change an answer:", "gpuctl score --ask CATEGORY --attest "+s.file.Path)
		s.command("To see the score:", "gpuctl score --attest "+s.file.Path)
	}
}
