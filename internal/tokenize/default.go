//go:build !tokenizers

package tokenize

// Backend names the tokenizer library that this build uses.
const Backend = "pure Go"

func openLibrary(s *spec) (library, error) { return openGoLibrary(s) }
