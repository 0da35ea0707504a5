package bert

import (
	"encoding/binary"
	"fmt"
	"strings"
	"unsafe"

	"github.com/nlpodyssey/safetensors"
)

// scaleSuffix names the scales of an int8 tensor, by the axis that they run along.
var scaleSuffix = [2]string{":row_scale", ":column_scale"}

// MarshalTensors writes tensors as a safetensors file.
func MarshalTensors(tensors map[string]*Tensor) ([]byte, error) {
	views := map[string]safetensors.TensorView{}
	for name, t := range tensors {
		var err error
		if t.Int8 == nil {
			views[name], err = newView(safetensors.F32, t.Shape, t.Float)
		} else if views[name], err = newView(safetensors.I8, t.Shape, t.Int8); err == nil {
			views[name+scaleSuffix[t.Axis]], err = newView(safetensors.F32, []int{len(t.Scale)}, t.Scale)
		}
		if err != nil {
			return nil, fmt.Errorf("tensor %s: %w", name, err)
		}
	}
	return safetensors.Serialize(views, nil)
}

func newView[T int8 | float32](dtype safetensors.DType, shape []int, values []T) (safetensors.TensorView, error) {
	data, err := binary.Append(nil, binary.LittleEndian, values)
	if err != nil {
		return safetensors.TensorView{}, err
	}
	return safetensors.NewTensorView(dtype, convert[uint64](shape), data)
}

// UnmarshalTensors reads the float32 and int8 tensors of a safetensors file, and passes over the
// others. Int8 tensors share memory with file, so that an embedded model is not held twice.
func UnmarshalTensors(file []byte) (map[string]*Tensor, error) {
	views, err := safetensors.Deserialize(file)
	if err != nil {
		return nil, fmt.Errorf("not a safetensors file: %w", err)
	}
	tensors := map[string]*Tensor{}
	for _, named := range views.Tensors() {
		t, data := &Tensor{Shape: convert[int](named.TensorView.Shape())}, named.TensorView.Data()
		switch named.TensorView.DType() {
		case safetensors.F32:
			t.Float = make([]float32, len(data)/4)
			if _, err := binary.Decode(data, binary.LittleEndian, t.Float); err != nil {
				return nil, fmt.Errorf("tensor %s: %w", named.Name, err)
			}
		case safetensors.I8:
			t.Int8 = unsafe.Slice((*int8)(unsafe.Pointer(unsafe.SliceData(data))), len(data)) // Same size and alignment.
		default:
			continue
		}
		tensors[named.Name] = t
	}
	return tensors, attachScales(tensors)
}

// attachScales moves each tensor of scales into the int8 tensor that it belongs to.
func attachScales(tensors map[string]*Tensor) error {
	for name, scales := range tensors {
		for axis, suffix := range scaleSuffix {
			owner, isScale := strings.CutSuffix(name, suffix)
			if t := tensors[owner]; isScale && t != nil {
				t.Scale, t.Axis = scales.Float, axis
				delete(tensors, name)
			}
		}
	}
	for name, t := range tensors {
		if t.Int8 != nil && (len(t.Shape) != 2 || len(t.Scale) != t.Shape[t.Axis]) {
			return fmt.Errorf("int8 tensor %s has no matching scales", name)
		}
	}
	return nil
}

func convert[To, From int | uint64](from []From) []To {
	to := make([]To, len(from))
	for i, n := range from {
		to[i] = To(n)
	}
	return to
}
