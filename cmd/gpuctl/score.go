package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"gpuctl/formats/limit"
	"gpuctl/internal/config/attest"
	"gpuctl/internal/config/attest/questionnaire"
	"gpuctl/internal/connect"
	"gpuctl/internal/present"
	"gpuctl/internal/present/report"
	"gpuctl/scoring"
)

// defaultAttestFile is where --ask saves, unless --attest or the config names a file.
const defaultAttestFile = "attest.yaml"

type scoreOptions struct {
	ask, criteria, reprobe    bool
	template, recipes, floors bool
	compare                   string
	failUnder                 int
	*reportFlags
}

func (a *app) scoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "score [--ask [CATEGORY]]", Short: "Score the cluster against the public ClusterMAX criteria (unofficial)", Args: cobra.MaximumNArgs(1),
		Long: "Check the cluster against the public ClusterMAX criteria, and list what to fix first.\n" +
			"This changes nothing on the cluster, and starts no benchmark.\n" + scoring.Disclaimer,
		Example: `  gpuctl score --ask
  gpuctl score --attest attest.yaml --evidence evidence -o html > score.html
  gpuctl --ssh login score --compare november.json --fail-under 60`,
		ValidArgs: questionnaire.Categories(),
	}
	o := scoreOptions{reportFlags: addListingFlags(cmd, formatMarkdown, formatHTML)}
	f := cmd.Flags()
	f.BoolVar(&o.ask, "ask", false, "answer what gpuctl cannot measure, and save it in the --attest file (default "+defaultAttestFile+")")
	f.BoolVar(&o.criteria, "criteria", false, "list every check with its evidence")
	f.StringVar(&o.compare, "compare", "", "compare with a result that -o json saved in `FILE`")
	f.IntVar(&o.failUnder, "fail-under", 0, "exit with 3 if the overall score is under `N`")
	f.BoolVar(&o.reprobe, "reprobe", false, "run the probes again, even if their saved results are recent")
	f.Var(&o.since, "since", "the period that goodput and queue wait cover, such as 30d")
	f.BoolVar(&o.template, "template", false, "print a blank attestation file with comments, and exit")
	f.BoolVar(&o.recipes, "recipes", false, "print the commands that run the benchmarks, and exit")
	f.BoolVar(&o.floors, "print-floors", false, "print the built-in minimum software versions, and exit")
	cmd.MarkFlagsMutuallyExclusive("ask", "template", "recipes", "print-floors")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case o.ask:
			return a.runQuestionnaire(cmd.Context(), strings.ToLower(strings.Join(args, "")))
		case len(args) > 0:
			return connect.Usagef("score takes a category only with --ask; to see one category's checks, use --criteria --filter %s", args[0])
		case o.failUnder < 0 || o.failUnder > 100:
			return connect.Usagef("--fail-under takes a score from 0 to 100")
		case o.template, o.recipes, o.floors:
			return printScoreFile(&o)
		default:
			return a.runScore(cmd.Context(), &o)
		}
	}
	return cmd
}

func (a *app) runQuestionnaire(ctx context.Context, category string) error {
	if all := questionnaire.Categories(); category != "" && !slices.Contains(all, category) {
		return connect.Usagef("there are no questions for %q; choose from %s", category, strings.Join(all, ", "))
	}
	cfg, err := a.connector.Config()
	if err != nil {
		return err
	}
	file := &attest.Editor{Path: cmp.Or(cfg.Score.Attest, defaultAttestFile), Components: scoring.DefaultFloors().Components(), Now: time.Now()}
	return questionnaire.Run(ctx, questionnaire.Options{File: file, Category: category, In: os.Stdin, Out: os.Stdout, Width: pageWidth()})
}

func printScoreFile(o *scoreOptions) error {
	text := scoring.DefaultFloorsText()
	switch {
	case o.recipes:
		text = report.Recipes()
	case o.template:
		text = attest.Template(scoring.DefaultFloors().Components())
	}
	_, err := io.WriteString(os.Stdout, text)
	return err
}

func (a *app) runScore(ctx context.Context, o *scoreOptions) error {
	other, err := readSummary(o.compare)
	if err != nil {
		return err
	}
	buildReport, err := o.reportBuilder(other)
	if err != nil {
		return err
	}
	assessment, err := a.connector.ReadScore(ctx, time.Duration(o.since), o.reprobe)
	if err != nil {
		return err
	}
	if err := o.write(buildReport(assessment)); err != nil {
		return err
	}
	if card := assessment.Scorecard; card.Score < o.failUnder {
		notef("the score is %d, which is under %d; %d checks have no evidence", card.Score, o.failUnder, card.Total-card.Judged)
		return exitError(exitUnmet)
	}
	return nil
}

func readSummary(path string) (*present.Summary, error) {
	if path == "" {
		return nil, nil //nolint:nilnil // There is nothing to compare with.
	}
	saved, err := limit.ReadFile(path, limit.File)
	if err != nil {
		return nil, fmt.Errorf("--compare: %w", err)
	}
	summary, err := present.ParseSummary(saved)
	if err != nil {
		return nil, fmt.Errorf("--compare %s: %w", path, err)
	}
	return summary, nil
}

// reportBuilder checks --filter and --sort, and returns a function that builds the report from an assessment.
// They apply to the criteria if the report lists them, and otherwise to the categories.
func (o *scoreOptions) reportBuilder(other *present.Summary) (func(*scoring.Assessment) report.Score, error) {
	if !o.criteria && *o.format != formatHTML {
		v, err := newView(present.Categories(), "category", o.reportFlags)
		return func(a *scoring.Assessment) report.Score {
			return report.Score{Assessment: a, Other: other, Categories: v.arrange(a.Scorecard.Categories)}
		}, err
	}
	v, err := newView(report.Score{Other: other}.CriteriaColumns(), "id", o.reportFlags)
	return func(a *scoring.Assessment) report.Score {
		return report.Score{Assessment: a, Other: other, Categories: a.Scorecard.Categories, Criteria: v.arrange(a.Scorecard.Rows)}
	}, err
}

func (o *scoreOptions) write(s report.Score) error {
	parts := []present.Part{present.Summarise(s.Assessment).Part("summary")}
	if s.Other != nil {
		parts = append(parts, s.Other.Part("other"))
	}
	switch f := *o.format; {
	case f == formatTable:
		return s.WriteText(os.Stdout)
	case f == formatMarkdown:
		return s.WriteMarkdown(os.Stdout)
	case f == formatHTML:
		return s.WriteHTML(os.Stdout)
	case f == formatName && o.criteria:
		return writeNames(s.Snapshot, s.CriteriaColumns(), "id", s.Criteria)
	case f == formatName:
		return writeNames(s.Snapshot, present.Categories(), "category", s.Categories)
	case o.criteria:
		return write(f, s.Snapshot, s.CriteriaColumns(), s.Criteria, parts...)
	case s.Other != nil && f == formatCSV:
		return write(f, s.Snapshot, present.Differences(s.Other), present.Compare(s.Assessment, s.Other))
	default:
		return write(f, s.Snapshot, present.Categories(), s.Categories, parts...)
	}
}
