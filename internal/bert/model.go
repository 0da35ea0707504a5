// Package bert holds the weights of a BERT-family encoder, and reads and writes them as
// safetensors. It computes nothing: the trainer and the ONNX graph both start from a [Model].
package bert

import "fmt"

// Pooling says how token vectors become one vector.
type Pooling string

// The kinds of pooling.
const (
	// Mean averages all tokens, the two special ones included.
	Mean Pooling = "mean"
	// CLS takes the first token.
	CLS Pooling = "cls"
)

// Config is the shape of an encoder: post-norm layers with exact GELU, as in BERT and RoBERTa.
type Config struct {
	Layers         int     `json:"layers"`
	Hidden         int     `json:"hidden"`
	AttentionHeads int     `json:"attention_heads"`
	Intermediate   int     `json:"intermediate"`
	Vocabulary     int     `json:"vocabulary"`
	Positions      int     `json:"positions"`
	Epsilon        float32 `json:"epsilon"`
	Pooling        Pooling `json:"pooling"`
}

// Names of the tensors outside the layers. A linear map or a layer norm NAME has the tensors
// NAME.weight and NAME.bias. A linear map's weight is [in, out].
const (
	// Words is [Vocabulary, Hidden].
	Words = "words"
	// Positions is [Positions, Hidden], with the token-type embedding added in. Row 0 is the first token's.
	Positions = "positions"
	// EmbeddingNorm is the layer norm over the sum of Words and Positions.
	EmbeddingNorm = "embedding_norm"
	// DistanceHead maps the pooled vector to the space in which Siamese distances are measured.
	DistanceHead = "head.distance"
	// FamilyHead maps the pooled vector to the space in which model families are told apart.
	FamilyHead = "head.family"
)

// Names of a layer's parts, for [Layer].
const (
	// QKV is [Hidden, 3*Hidden]: the query, key and value maps side by side.
	QKV           = "qkv"
	AttentionOut  = "attention_out"
	AttentionNorm = "attention_norm"
	Up            = "up"
	Down          = "down"
	OutputNorm    = "output_norm"
)

// Layer names a part of layer i.
func Layer(i int, part string) string { return fmt.Sprintf("layer.%d.%s", i, part) }

// Model is an encoder with its heads, if it has any.
type Model struct {
	Config  Config
	Tensors map[string]*Tensor
}

// Weight returns the weight of a linear map or layer norm, or nil if the model has none by that name.
func (m *Model) Weight(name string) *Tensor { return m.Tensors[name+".weight"] }

// Bias returns the bias of a linear map or layer norm, or nil if the model has none by that name.
func (m *Model) Bias(name string) *Tensor { return m.Tensors[name+".bias"] }
