// Package train makes, calibrates and measures Byline's models.
//
// [Run] remakes the shipped model: it fine-tunes a BERT-family encoder as a Siamese network on
// GoMLX, fits the screen, builds the bank of Text B embeddings, quantises and calibrates.
// [Calibrate] sets a model's thresholds on a forum's own posts, and [Evaluate] measures one.
// [Reproduce] runs the systems of the two papers that Byline follows, on the same encoder, data
// path and training loop.
//
// Build with GOEXPERIMENT=simd, as `make build` does: training is about 15 times slower without it.
package train
