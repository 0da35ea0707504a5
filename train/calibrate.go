package train

import (
	"context"
	"errors"
	"fmt"
	"text/tabwriter"
	"time"

	"github.com/byline-gateway/byline/internal/bundle"
	"github.com/byline-gateway/byline/internal/calibration"
	"github.com/byline-gateway/byline/internal/dataset"
	"github.com/byline-gateway/byline/internal/judge"
	"github.com/byline-gateway/byline/verdict"
)

// beforeChatbots is the day before which an unlabelled post counts as a person's.
var beforeChatbots = time.Date(2022, time.December, 1, 0, 0, 0, 0, time.UTC)

// archiveSample bounds the posts that are held in memory. A larger archive is sampled evenly.
const archiveSample = 100_000

// Archive is a forum's own posts, from which thresholds are set.
type Archive struct {
	// Paths are files and folders. A post counts as human if it is labelled so, or has no label and
	// dates from before December 2022.
	Paths []string
	// AssumeHuman also counts posts with neither a label nor a date.
	AssumeHuman bool
	// Rates are those that the operator means to use. The report says whether the posts can show them.
	Rates verdict.Rates
}

// CalibrateOptions describe a calibration.
type CalibrateOptions struct {
	Common
	Archive
	// Model is the folder of the bundle to calibrate. Default: the one in the binary.
	Model string
	// Out is a new folder for the calibrated bundle.
	Out string
	// DistanceOnly makes a model that does without the screen altogether. It needs texts of both labels.
	DistanceOnly bool
}

// Calibrate writes a copy of a model whose thresholds give each false-positive rate on the archive's posts.
func Calibrate(ctx context.Context, o CalibrateOptions) error {
	if err := errors.Join(bundle.CheckFree(o.Out), o.Rates.Validate()); err != nil {
		return err
	}
	j, err := o.load(o.Model)
	if err != nil {
		return err
	}
	defer j.Close()
	if o.DistanceOnly {
		err = o.calibrateDistance(ctx, j)
	} else {
		err = o.calibrateArchive(ctx, j)
	}
	if err != nil {
		return err
	}
	return o.save(j.Bundle, o.Out)
}

func (o CalibrateOptions) calibrateDistance(ctx context.Context, j *judge.Judge) error {
	dev, err := readLabelled(ctx, o.Log, o.Markup, o.Paths...)
	if err != nil {
		return err
	}
	if err := enoughToCalibrate(dev); err != nil {
		return err
	}
	j.Bundle.Calibration, err = calibrateOnDev(ctx, o.Log, j, dev, true)
	return err
}

func (o CalibrateOptions) calibrateArchive(ctx context.Context, j *judge.Judge) error {
	humans, err := o.humans(ctx, o.Common)
	if err != nil {
		return err
	}
	return o.setThresholds(ctx, o.Common, j, humans)
}

// humans reads the archive's scorable human posts.
func (a Archive) humans(ctx context.Context, c Common) ([]*text, error) {
	var kept []*text
	var human, undated, others int
	rng, reading := seeded(0, 0), newProgress(c.Log, "posts read", 0, 0)
	err := eachRecord(ctx, c.Log, a.Paths, func(r dataset.Record) error {
		reading.add()
		switch unlabelled := r.Label == ""; {
		case unlabelled && r.Created.IsZero() && !a.AssumeHuman:
			undated++
		case r.Label != dataset.Human && (!unlabelled || !r.Created.Before(beforeChatbots)):
			others++
		default:
			r.Label = dataset.Human
			if human++; len(kept) < archiveSample {
				kept = append(kept, &text{Record: r})
			} else if i := rng.IntN(human); i < archiveSample {
				kept[i] = &text{Record: r}
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	fmt.Fprintf(c.Output, "%d posts count as human. Left out: %d that are newer or not labelled human, %d with no label and no date.\n",
		human, others, undated)
	if err := extractProse(ctx, c.Markup, kept); err != nil {
		return nil, err
	}
	kept = filter(kept, (*text).scorable)
	if err = enoughToCalibrate(kept); err != nil && undated > 0 {
		err = fmt.Errorf("%w. Add a created_at column, or pass --assume-human if people wrote them all", err)
	}
	return kept, err
}

// setThresholds replaces the bands of the judge's calibration, and says what they can promise.
func (a Archive) setThresholds(ctx context.Context, c Common, j *judge.Judge, humans []*text) error {
	old := j.Bundle.Calibration
	bands, err := fitBands(ctx, c.Log, j, old, humans, old.Bands)
	if err != nil {
		return err
	}
	fitted := *old
	fitted.Bands, j.Bundle.Calibration = bands, &fitted

	rates, table := a.Rates.OrDefault(), tabwriter.NewWriter(c.Output, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\nwords\tposts\tsuspect, 1 in %.0f\tmachine, 1 in %.0f\n", 1/rates.Suspect, 1/rates.Machine)
	short := false
	promise := func(band calibration.Band, rate float64) string {
		if needed := max(fewestPosts, postsNeeded(rate)); band.Posts < needed {
			short = true
			return fmt.Sprintf("too few posts to promise it (needs %d)", needed)
		}
		return "set from these posts"
	}
	for _, band := range bands {
		fmt.Fprintf(table, "%d-%d\t%d\t%s\t%s\n", band.MinWords, band.MaxWords, band.Posts, promise(band, rates.Suspect), promise(band, rates.Machine))
	}
	if short {
		fmt.Fprintln(table, "\nWhere posts are too few, the threshold is the model's own or a stricter one.")
	}
	return table.Flush()
}
