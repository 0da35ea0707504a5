package main

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/nlpodyssey/safetensors"
)

// The numbers of GGUF, llama.cpp's file format.
const (
	ggufVersion   = 3
	ggufAlignment = 32

	valueUint32, valueInt32, valueFloat32, valueBool, valueString, valueArray uint32 = 4, 5, 6, 7, 8, 9
	tensorF32, tensorBF16                                                     uint32 = 0, 30
	tokenNormal, tokenControl                                                 int32  = 1, 3
)

// checkpointFiles are what convert reads, in this order.
var checkpointFiles = []string{"config.json", "tokenizer_config.json", "tokenizer.json", "model.safetensors"}

var tensorNames = strings.NewReplacer(
	"model.embed_tokens", "token_embd", "model.norm", "output_norm", "model.layers", "blk", "lm_head", "output",
	"input_layernorm", "attn_norm", "post_attention_layernorm", "ffn_norm",
	"self_attn.q_proj", "attn_q", "self_attn.k_proj", "attn_k", "self_attn.v_proj", "attn_v", "self_attn.o_proj", "attn_output",
	"mlp.gate_proj", "ffn_gate", "mlp.up_proj", "ffn_up", "mlp.down_proj", "ffn_down")

// checkpoint is a SmolLM2 model's three JSON files in one.
type checkpoint struct {
	Hidden       uint32  `json:"hidden_size"`
	Intermediate uint32  `json:"intermediate_size"`
	Positions    uint32  `json:"max_position_embeddings"`
	Layers       uint32  `json:"num_hidden_layers"`
	Heads        uint32  `json:"num_attention_heads"`
	KeyHeads     uint32  `json:"num_key_value_heads"`
	Epsilon      float32 `json:"rms_norm_eps"`
	Theta        float32 `json:"rope_theta"`
	Start        uint32  `json:"bos_token_id"`
	End          uint32  `json:"eos_token_id"`
	ChatTemplate string  `json:"chat_template"`
	Added        []struct {
		ID int `json:"id"`
	} `json:"added_tokens"`
	Model struct {
		Vocab  map[string]int `json:"vocab"`
		Merges []string       `json:"merges"`
	} `json:"model"`
}

// convert writes a SmolLM2 checkpoint as GGUF. llama.cpp's own converter is not in its packages, and
// needs PyTorch.
func convert(paths []string, out io.Writer) error {
	var c checkpoint
	var file []byte
	for _, path := range paths {
		var err error
		if file, err = os.ReadFile(path); err == nil && strings.HasSuffix(path, ".json") {
			err = json.Unmarshal(file, &c)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	weights, err := safetensors.Deserialize(file)
	if err != nil {
		return err
	}
	metadata, tensors := c.metadata(), weights.Tensors()
	var head, data ggufBuffer
	head.put([]byte("GGUF"), uint32(ggufVersion), uint64(len(tensors)), uint64(len(metadata)))
	for key, value := range metadata {
		head.put(key)
		head.put(value...)
	}
	for _, t := range tensors {
		if t.TensorView.DType() != safetensors.BF16 {
			return fmt.Errorf("tensor %s is not bfloat16", t.Name)
		}
		name, shape := tensorNames.Replace(t.Name), slices.Clone(t.TensorView.Shape())
		kind, values := c.arrange(name, shape, t.TensorView.Data())
		slices.Reverse(shape)
		head.put(name, uint32(len(shape)), shape, kind, uint64(data.Len()))
		data.put(values)
		data.align()
	}
	head.align()
	_, err = io.Copy(out, io.MultiReader(&head, &data))
	return err
}

func (c *checkpoint) metadata() map[string][]any {
	tokens, kinds := make([]string, len(c.Model.Vocab)), slices.Repeat([]int32{tokenNormal}, len(c.Model.Vocab))
	for token, id := range c.Model.Vocab {
		tokens[id] = token
	}
	for _, added := range c.Added {
		kinds[added.ID] = tokenControl
	}
	return map[string][]any{
		"general.architecture":                   {valueString, "llama"},
		"llama.context_length":                   {valueUint32, c.Positions},
		"llama.embedding_length":                 {valueUint32, c.Hidden},
		"llama.feed_forward_length":              {valueUint32, c.Intermediate},
		"llama.block_count":                      {valueUint32, c.Layers},
		"llama.attention.head_count":             {valueUint32, c.Heads},
		"llama.attention.head_count_kv":          {valueUint32, c.KeyHeads},
		"llama.attention.layer_norm_rms_epsilon": {valueFloat32, c.Epsilon},
		"llama.rope.freq_base":                   {valueFloat32, c.Theta},
		"tokenizer.chat_template":                {valueString, c.ChatTemplate},
		"tokenizer.ggml.model":                   {valueString, "gpt2"},
		"tokenizer.ggml.pre":                     {valueString, "smollm"},
		"tokenizer.ggml.add_bos_token":           {valueBool, false},
		"tokenizer.ggml.bos_token_id":            {valueUint32, c.Start},
		"tokenizer.ggml.eos_token_id":            {valueUint32, c.End},
		"tokenizer.ggml.tokens":                  {valueArray, valueString, uint64(len(tokens)), tokens},
		"tokenizer.ggml.token_type":              {valueArray, valueInt32, uint64(len(kinds)), kinds},
		"tokenizer.ggml.merges":                  {valueArray, valueString, uint64(len(c.Model.Merges)), c.Model.Merges},
	}
}

// arrange gives a tensor as llama.cpp wants it: vectors in float32, and in queries and keys the two
// halves of each head interleaved, which is how its rotary embedding pairs them.
func (c *checkpoint) arrange(name string, shape []uint64, values []byte) (kind uint32, arranged []byte) {
	switch {
	case len(shape) == 1:
		for value := range slices.Chunk(values, 2) {
			arranged = append(arranged, 0, 0, value[0], value[1])
		}
		return tensorF32, arranged
	case strings.Contains(name, "attn_q") || strings.Contains(name, "attn_k"):
		rowBytes := 2 * int(c.Hidden)
		for head := range slices.Chunk(values, int(c.Hidden/c.Heads)*rowBytes) {
			for at, half := 0, len(head)/2; at < half; at += rowBytes {
				arranged = append(append(arranged, head[at:at+rowBytes]...), head[half+at:half+at+rowBytes]...)
			}
		}
		return tensorBF16, arranged
	default:
		return tensorBF16, values
	}
}

type ggufBuffer struct{ bytes.Buffer }

func (b *ggufBuffer) put(values ...any) {
	for _, value := range values {
		switch value := value.(type) {
		case string:
			b.put(uint64(len(value)), []byte(value))
		case []string:
			for _, s := range value {
				b.put(s)
			}
		default:
			if err := binary.Write(b, binary.LittleEndian, value); err != nil {
				panic(err) // Only a value of the wrong type fails.
			}
		}
	}
}

func (b *ggufBuffer) align() { b.put(make([]byte, -b.Len()&(ggufAlignment-1))) }
