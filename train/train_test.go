package train

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/byline-gateway/byline/internal/bert"
	"github.com/byline-gateway/byline/internal/bundle"
	"github.com/byline-gateway/byline/internal/judge"
	"github.com/byline-gateway/byline/internal/tokenize"
)

func tinyRun(t *testing.T) Options {
	t.Helper()
	s := DefaultSettings
	s.Encoder, s.Layers, s.Steps, s.BatchTokens, s.Rate, s.WordRate, s.FamilyWeight = tinyEncoder(t), 1, 40, 300, 0.02, 0.02, 0.5
	common, _ := capture()
	return Options{
		Common: common, Settings: s, Out: filepath.Join(t.TempDir(), "model"),
		Train: []string{madeUpCorpus(t, 1, 40)}, Dev: []string{madeUpCorpus(t, 2, 60)},
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

// The steps share one model, as an operator's would.
func TestTrainEvaluateCalibrateAndRetrain(t *testing.T) {
	run, test := tinyRun(t), madeUpCorpus(t, 3, 30)
	common, output := capture()
	run.Common = common
	check(t, Run(t.Context(), run))
	if agreement := figure(t, output, `dev texts \(([\d.]+)%`); agreement < 95 {
		t.Errorf("int8 and float agree on %v%%", agreement)
	}
	if left := must(filepath.Glob(run.checkpointPath() + "*"))(t); left != nil {
		t.Errorf("checkpoints are left: %v", left)
	}
	wantError(t, Run(t.Context(), run), "never overwritten")

	detects := func(t *testing.T, model string) {
		t.Helper()
		common, output := capture()
		check(t, Evaluate(t.Context(), EvalOptions{Common: common, Sets: []string{test}, Models: []string{model}}))
		if figure(t, output, `machine texts +([\d.]+)%`) < 90 || figure(t, output, `human texts +([\d.]+)%`) > 4 {
			t.Errorf("the model does not tell the labels apart:\n%s", output)
		}
	}
	t.Run("detects", func(t *testing.T) { detects(t, run.Out) })

	t.Run("names families by wording alone", func(t *testing.T) {
		b, out := must(bundle.Load(run.Out))(t), filepath.Join(t.TempDir(), "model")
		clear(b.FamilyClassifier.Float)
		check(t, b.Save(out))
		common, output := capture()
		check(t, Evaluate(t.Context(), EvalOptions{Common: common, Sets: []string{test}, Models: []string{out}}))
		if recall := figure(t, output, `mean recall ([\d.]+)`); recall < 0.9 {
			t.Errorf("mean recall is %v:\n%s", recall, output)
		}
	})

	t.Run("by distance alone", func(t *testing.T) {
		out := filepath.Join(t.TempDir(), "model")
		check(t, Calibrate(t.Context(), CalibrateOptions{Common: common, Archive: Archive{Paths: run.Dev}, Model: run.Out, Out: out, DistanceOnly: true}))
		if c := must(bundle.Load(out))(t).Calibration; c.PerScreen != 0 || c.ScreenThreshold != judge.EveryWindow {
			t.Errorf("the screen still counts: %+v", c)
		}
		detects(t, out)
	})

	t.Run("report", func(t *testing.T) {
		page := filepath.Join(t.TempDir(), "report.html")
		check(t, Evaluate(t.Context(), EvalOptions{Common: common, Sets: []string{test}, Models: []string{run.Out}, Report: page, Stress: true}))
		html := string(must(os.ReadFile(page))(t))
		if strings.Count(html, "<svg") != 3 || strings.Count(html, "<caption>") != 2 {
			t.Errorf("want three charts and two confusion matrices:\n%s", html)
		}
		for _, unwanted := range []string{"NaN", "ZgotmplZ", "src=", "href=", "<b>", "dude"} {
			if strings.Contains(html, unwanted) {
				t.Errorf("the page holds %q", unwanted)
			}
		}
		if moved := figure(t, output, `look-alike letters.* ([-+][\d.]+)\n`); moved != 0 {
			t.Errorf("look-alike letters moved detection by %v points", moved)
		}
	})

	// On this forum, people write as "llama" does.
	rng := seeded(4, 0)
	var archive, decisions []row
	for i := range 300 {
		archive = append(archive, row{"text": madeUp(rng, "llama", 35), "created_at": "2019-05-01"})
		family := []string{"llama", "gpt"}[i%2]
		decisions = append(decisions, row{"text": madeUp(rng, family, 35), "label": []string{"human", "machine"}[i%2]})
	}
	old := writeRows(t, slices.Concat(archive[:250], []row{{"text": madeUp(rng, "gpt", 35), "created_at": "2022-12-01"}}))

	t.Run("calibrate", func(t *testing.T) {
		common, output := capture()
		out := filepath.Join(t.TempDir(), "model")
		check(t, Calibrate(t.Context(), CalibrateOptions{Common: common, Archive: Archive{Paths: []string{old}}, Model: run.Out, Out: out}))
		if figure(t, output, `(\d+) posts count as human`) != 250 || !strings.Contains(output.String(), "too few posts to promise") {
			t.Errorf("got:\n%s", output)
		}
		check(t, Evaluate(t.Context(), EvalOptions{Common: common, Sets: []string{writeRows(t, archive[250:])}, Models: []string{run.Out, out}}))
		if figure(t, output, `unlabelled texts +([\d.]+)%`) > 4 || figure(t, output, `unlabelled +\w+ +human +(\d+)`) < 10 {
			t.Errorf("the forum's people are still flagged, or never were:\n%s", output)
		}
		undated := Archive{Paths: []string{writeRows(t, []row{{"text": archive[0]["text"]}})}}
		wantError(t, Calibrate(t.Context(), CalibrateOptions{Common: common, Archive: undated, Model: run.Out, Out: out + "2"}), "--assume-human")
	})

	t.Run("calibrate still spares corrected texts", func(t *testing.T) {
		b, spares, out := must(bundle.Load(run.Out))(t), filepath.Join(t.TempDir(), "model"), filepath.Join(t.TempDir(), "model")
		b.Calibration.Corrected = 500
		check(t, b.Save(spares))
		check(t, Calibrate(t.Context(), CalibrateOptions{Common: common, Archive: Archive{Paths: run.Dev}, Model: spares, Out: out}))
		for _, band := range must(bundle.Load(out))(t).Calibration.Bands {
			if got := band.Evidence(0.001); got < 499.9 {
				t.Errorf("%d words block from %v", band.MinWords, got)
			}
		}
	})

	t.Run("retrain", func(t *testing.T) {
		common, output := capture()
		o := RetrainOptions{
			Common: common, Archive: Archive{Paths: []string{old}}, From: run.Out, Decisions: []string{writeRows(t, decisions)},
			Out: filepath.Join(t.TempDir(), "model"), Rate: 0.01,
		}
		check(t, Retrain(t.Context(), o))
		if before, after := figure(t, output, `old model +([\d.]+)%`), figure(t, output, `new model +([\d.]+)%`); before < 50 || after > 10 {
			t.Errorf("people flagged went from %v%% to %v%%:\n%s", before, after, output)
		}
		if was, is := must(bundle.Load(run.Out))(t), must(bundle.Load(o.Out))(t); was.Calibration.Weights == is.Calibration.Weights {
			t.Error("the weights did not change")
		}
		o.Out = run.Out
		wantError(t, Retrain(t.Context(), o), "never overwritten")
	})
}

func TestAStoppedRunResumesToTheSameWeights(t *testing.T) {
	o := tinyRun(t)
	texts := must(readLabelled(t.Context(), o.Log, "", o.Train...))(t)
	folds := must(fitFoldScreens(t.Context(), 1, newPool(texts, true)))(t)
	train := func(file, run string, stopAt int) (*bert.Model, int, error) {
		model, tokenizerJSON, err := bert.FromHub(t.Context(), o.Encoder, 1)
		check(t, err)
		addSiameseHeads(seeded(1, 1), model)
		tokenizer := must(tokenize.New(tokenizerJSON))(t)
		defer tokenizer.Close()
		objective, ran := newSiamese(o.Settings, tokenizer, newPool(texts, true), folds), 0
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		l := loop{
			model: model, objective: objective, seed: 1, steps: 6, rate: o.rate, decay: decayShare, log: o.Log,
			checkpoint: &checkpoint{path: o.Out + file, run: run, state: objective.missed},
			afterStep: func(done int) error {
				if ran++; done == stopAt {
					stop()
				}
				return nil
			},
		}
		err = l.run(ctx)
		return model, ran, err
	}
	whole, _, err := train("whole", "a run", 0)
	check(t, err)
	stopped, _, err := train("stopped", "a run", 2)
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	_, _, err = train("stopped", "another run", 0)
	wantError(t, err, "other data or settings")
	resumed, ran, err := train("stopped", "a run", 0)
	if check(t, err); ran != 4 {
		t.Errorf("ran %d steps after the stop, want 4", ran)
	}
	// The backend's sums need not round alike twice, so the gap is held against the way that was left.
	var gap, wayLeft float32
	for name, want := range whole.Tensors {
		gap += judge.L2(resumed.Tensors[name].Float, want.Float)
		wayLeft += judge.L2(stopped.Tensors[name].Float, want.Float)
	}
	if !(gap < wayLeft/100) {
		t.Errorf("the resumed run ends %v from the unbroken one, and began %v from it", gap, wayLeft)
	}
}
