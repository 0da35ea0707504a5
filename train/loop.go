package train

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/gomlx/gomlx/core/autodiff"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"golang.org/x/sys/cpu"

	"github.com/byline-gateway/byline/internal/bert"
)

// batch is rows of tokens, each with the numbers that the objective's loss needs for it.
type batch struct {
	rows    [][]int32
	targets [][]float32
	// learned, if set, is told the objective's second output for this batch.
	learned func(perRow []float32)
}

// objective is what a recipe teaches the encoder.
type objective interface {
	draw(rng *rand.Rand) batch
	// loss takes pooled [rows, hidden] and targets [rows, n]. It returns the loss, and one number for each row.
	loss(n network, pooled, targets *graph.Node) (loss, perRow *graph.Node)
}

// batchesPerStep batches run side by side and share one update. It does not follow the number of
// cores, so that a seed draws the same batches everywhere.
const batchesPerStep = 2

// loop is the one training loop of all recipes.
type loop struct {
	name      string
	model     *bert.Model
	objective objective
	seed      uint64
	steps     int
	// rate gives a tensor's peak learning rate.
	rate func(tensor string) float64
	// decay is the share of the steps, at the end, over which the rate falls to zero.
	decay float64
	// checkpoint may be nil.
	checkpoint *checkpoint
	// afterStep, if set, is called with the number of steps done.
	afterStep func(done int) error
	log       io.Writer

	// weights and outputs keep their memory from step to step.
	weights weightTensors
	outputs [batchesPerStep][][]float32
}

// schedule is the share of the peak rate at a step.
func (l *loop) schedule(step int) float64 {
	const longestWarmUp = 200
	warmUp := min(longestWarmUp, float64(l.steps)/10)
	return min(1, float64(step+1)/warmUp, float64(l.steps-step)/(l.decay*float64(l.steps)))
}

// run trains the model in place. When ctx ends it writes a checkpoint first.
func (l *loop) run(ctx context.Context) error {
	exec, err := compile(l.gradientGraph)
	if err != nil {
		return err
	}
	defer exec.Finalize()
	optimiser := newAdamW(l.model)
	step, err := l.checkpoint.restore(optimiser, l.log)
	if err != nil {
		return err
	}
	progress := newProgress(l.log, l.name, step, l.steps)
	for tokens, began, smoothLoss := 0, time.Now(), 0.0; step < l.steps; {
		loss, seen, err := l.step(context.WithoutCancel(ctx), exec, optimiser, step)
		if err != nil {
			return fmt.Errorf("%s, step %d: %w", l.name, step, err)
		}
		step, tokens = step+1, tokens+seen
		smoothLoss += (loss - smoothLoss) / float64(min(100, step-progress.first))
		progress.set(step, fmt.Sprintf("loss %.4f, %.0f tokens/s", smoothLoss, float64(tokens)/time.Since(began).Seconds()))
		if l.afterStep != nil {
			err = l.afterStep(step)
		}
		stopped := ctx.Err()
		if err := errors.Join(err, l.checkpoint.save(optimiser, step, stopped != nil || step == l.steps), stopped); err != nil {
			return err
		}
	}
	return nil
}

// gradientGraph takes words, mask, targets and the weights. It returns the loss, the objective's
// number for each row, and the gradients of the words and the weights.
func (l *loop) gradientGraph(inputs []*graph.Node) []*graph.Node {
	words, mask, targets, weights := inputs[0], inputs[1], inputs[2], inputs[3:]
	n := newNetwork(l.model, weights, cpu.X86.HasAVX512BF16)
	loss, perRow := l.objective.loss(n, n.pooled(words, mask), targets)
	return append([]*graph.Node{loss, perRow}, autodiff.Gradient(loss, append([]*graph.Node{words}, weights...)...)...)
}

func (l *loop) step(ctx context.Context, exec *graph.Exec, optimiser adamW, step int) (loss float64, tokens int, err error) {
	var batches [batchesPerStep]batch
	outputs := &l.outputs
	if err := l.weights.refresh(l.model); err != nil {
		return 0, 0, err
	}
	rng := seeded(l.seed, step)
	for i := range batches {
		batches[i] = l.objective.draw(rng)
	}
	err = inParallel(ctx, batchesPerStep, func(i int) (err error) {
		b := batches[i]
		words, mask := lookUp(l.model, b.rows, paddedWidth(l.model, b.rows))
		outputs[i], err = call(exec, outputs[i], l.weights.after(words, mask, tensors.FromValue(b.targets)))
		return err
	})
	if err != nil {
		return 0, 0, err
	}

	var gradients []gradient
	for w, name := range graphWeights(l.model) {
		for _, other := range outputs[1:] {
			addScaled(outputs[0][3+w], other[3+w], 1)
		}
		gradients = append(gradients, gradient{name: name, values: outputs[0][3+w]})
	}
	wordGradient, hidden := map[int32][]float32{}, l.model.Config.Hidden
	for i, b := range batches {
		loss += float64(outputs[i][0][0]) / batchesPerStep
		if b.learned != nil {
			b.learned(outputs[i][1])
		}
		width := paddedWidth(l.model, b.rows)
		for r, row := range b.rows {
			tokens += len(row)
			for t, id := range row {
				values := outputs[i][2][(r*width+t)*hidden:][:hidden]
				if sum, seen := wordGradient[id]; seen {
					addScaled(sum, values, 1)
					continue
				}
				wordGradient[id] = values
				gradients = append(gradients, gradient{name: bert.Words, offset: int(id) * hidden, values: values})
			}
		}
	}
	return loss, tokens, l.apply(ctx, optimiser, gradients, step)
}

// apply clips the mean of the batches' summed gradients, and updates the model.
func (l *loop) apply(ctx context.Context, optimiser adamW, gradients []gradient, step int) error {
	gradients = slices.DeleteFunc(gradients, func(g gradient) bool { return l.rate(g.name) == 0 })
	var squares float64
	for _, g := range gradients {
		squares += dot(g.values, g.values)
	}
	if math.IsNaN(squares) || math.IsInf(squares, 0) {
		return errors.New("the gradient is not finite: lower the learning rate")
	}
	scale := float32(min(1.0/batchesPerStep, maxGradient/math.Sqrt(squares)))
	return inParallel(ctx, len(gradients), func(i int) error {
		optimiser.update(gradients[i], scale, l.rate(gradients[i].name)*l.schedule(step), step)
		return nil
	})
}
