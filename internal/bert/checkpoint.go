package bert

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// checkpointConfig is what Byline needs of a Hugging Face config.json.
type checkpointConfig struct {
	Type         string  `json:"model_type"`
	Activation   string  `json:"hidden_act"`
	Layers       int     `json:"num_hidden_layers"`
	Hidden       int     `json:"hidden_size"`
	Heads        int     `json:"num_attention_heads"`
	Intermediate int     `json:"intermediate_size"`
	Vocabulary   int     `json:"vocab_size"`
	Positions    int     `json:"max_position_embeddings"`
	Epsilon      float32 `json:"layer_norm_eps"`
	Padding      int     `json:"pad_token_id"`
}

// importCheckpoint renames and rearranges Hugging Face's tensors into a [Model].
func importCheckpoint(config checkpointConfig, tensors map[string]*Tensor, layers int) (*Model, error) {
	if (config.Type != "bert" && config.Type != "roberta") || config.Activation != "gelu" {
		return nil, fmt.Errorf("it is a %q model with %q, and only bert and roberta with gelu are supported",
			config.Type, config.Activation)
	}
	if layers < 0 || layers > config.Layers {
		return nil, fmt.Errorf("it has %d layers, not %d", config.Layers, layers)
	}
	firstPosition := 0
	if config.Type == "roberta" {
		firstPosition = config.Padding + 1
	}
	c := checkpoint{tensors: map[string]*Tensor{}, model: &Model{Tensors: map[string]*Tensor{}, Config: Config{
		Layers: cmp.Or(layers, config.Layers), Hidden: config.Hidden, AttentionHeads: config.Heads,
		Intermediate: config.Intermediate, Vocabulary: config.Vocabulary, Positions: config.Positions - firstPosition,
		Epsilon: config.Epsilon, Pooling: Mean,
	}}}
	oldNames := strings.NewReplacer("LayerNorm.gamma", "LayerNorm.weight", "LayerNorm.beta", "LayerNorm.bias")
	for name, t := range tensors {
		c.tensors[oldNames.Replace(strings.TrimPrefix(name, config.Type+"."))] = t
	}
	c.embeddings(firstPosition)
	for i := range c.model.Config.Layers {
		from := fmt.Sprintf("encoder.layer.%d.", i)
		c.linear(Layer(i, QKV), from+"attention.self.query", from+"attention.self.key", from+"attention.self.value")
		c.linear(Layer(i, AttentionOut), from+"attention.output.dense")
		c.norm(Layer(i, AttentionNorm), from+"attention.output.LayerNorm")
		c.linear(Layer(i, Up), from+"intermediate.dense")
		c.linear(Layer(i, Down), from+"output.dense")
		c.norm(Layer(i, OutputNorm), from+"output.LayerNorm")
	}
	if c.err != nil {
		return nil, c.err
	}
	return c.model, c.model.Check()
}

// checkpoint copies tensors into a model, and keeps the first error.
type checkpoint struct {
	tensors map[string]*Tensor
	model   *Model
	err     error
}

func (c *checkpoint) take(name string, rank int) *Tensor {
	t := c.tensors[name]
	if t == nil || t.Float == nil || len(t.Shape) != rank {
		c.err = cmp.Or(c.err, fmt.Errorf("it has no float32 tensor %s", name))
		return &Tensor{Shape: make([]int, rank)}
	}
	return t
}

func (c *checkpoint) embeddings(firstPosition int) {
	c.model.Tensors[Words] = c.take("embeddings.word_embeddings.weight", 2)
	c.norm(EmbeddingNorm, "embeddings.LayerNorm")
	positions, types := c.take("embeddings.position_embeddings.weight", 2), c.take("embeddings.token_type_embeddings.weight", 2)
	width := positions.Shape[1]
	if positions.Shape[0] <= firstPosition || len(types.Float) < width {
		return
	}
	values := slices.Clone(positions.Float[firstPosition*width:])
	for i := range values {
		values[i] += types.Float[i%width]
	}
	c.model.Tensors[Positions] = &Tensor{Shape: []int{positions.Shape[0] - firstPosition, width}, Float: values}
}

func (c *checkpoint) norm(to, from string) {
	c.model.Tensors[to+".weight"], c.model.Tensors[to+".bias"] = c.take(from+".weight", 1), c.take(from+".bias", 1)
}

// linear joins PyTorch's [out, in] maps into one [in, out] map.
func (c *checkpoint) linear(to string, from ...string) {
	var stacked, bias []float32
	for _, name := range from {
		stacked = append(stacked, c.take(name+".weight", 2).Float...)
		bias = append(bias, c.take(name+".bias", 1).Float...)
	}
	outputs := len(bias)
	if outputs == 0 || len(stacked)%outputs != 0 {
		return
	}
	inputs, weight := len(stacked)/outputs, make([]float32, len(stacked))
	for i, value := range stacked {
		weight[i%inputs*outputs+i/inputs] = value
	}
	c.model.Tensors[to+".weight"] = &Tensor{Shape: []int{inputs, outputs}, Float: weight}
	c.model.Tensors[to+".bias"] = &Tensor{Shape: []int{outputs}, Float: bias}
}
