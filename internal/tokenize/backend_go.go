//go:build !tokenizers

package tokenize

// Backend names the tokenizer that this build uses.
const Backend = "pure Go"

type backend = wordPiece

func newBackend(tokenizerJSON []byte) (*backend, error) { return newWordPiece(tokenizerJSON) }
