package encoder

import (
	"encoding/binary"
	"strconv"

	"github.com/gomlx/compute-onnx/support/protos"
	"github.com/x448/float16"
	"google.golang.org/protobuf/proto"
)

const (
	irVersion = 8
	opset     = 17
	// fusedDomain holds ONNX Runtime's own operators.
	fusedDomain = "com.microsoft"
)

// builder assembles an ONNX graph. Values go by their names, and "" leaves out an optional input.
type builder struct {
	graph protos.GraphProto
	names int
}

func (b *builder) newName(prefix string) string {
	b.names++
	return prefix + strconv.Itoa(b.names)
}

// attributes holds an operator's settings.
type attributes []*protos.AttributeProto

func intAttribute(name string, value int) *protos.AttributeProto {
	return &protos.AttributeProto{Name: name, Type: protos.AttributeProto_INT, I: int64(value)}
}

func intsAttribute(name string, values ...int64) *protos.AttributeProto {
	return &protos.AttributeProto{Name: name, Type: protos.AttributeProto_INTS, Ints: values}
}

func floatAttribute(name string, value float32) *protos.AttributeProto {
	return &protos.AttributeProto{Name: name, Type: protos.AttributeProto_FLOAT, F: value}
}

func (b *builder) node(domain, operator string, settings attributes, inputs []string) *protos.NodeProto {
	name := b.newName(operator)
	node := &protos.NodeProto{Name: name, Domain: domain, OpType: operator, Attribute: settings, Input: inputs, Output: []string{name}}
	b.graph.Node = append(b.graph.Node, node)
	return node
}

// op adds a standard operator and returns its result.
func (b *builder) op(operator string, settings attributes, inputs ...string) string {
	return b.node("", operator, settings, inputs).GetName()
}

// fused adds one of ONNX Runtime's own operators and returns its result.
func (b *builder) fused(operator string, settings attributes, inputs ...string) string {
	return b.node(fusedDomain, operator, settings, inputs).GetName()
}

func (b *builder) cast(x string, to protos.TensorProto_DataType) string {
	return b.op("Cast", attributes{intAttribute("to", int(to))}, x)
}

// many adds a standard operator that has several results.
func (b *builder) many(results int, operator string, settings attributes, inputs ...string) []string {
	node := b.node("", operator, settings, inputs)
	for len(node.Output) < results {
		node.Output = append(node.Output, b.newName(operator))
	}
	return node.GetOutput()
}

// integer adds a vector of one number, the form in which operators take sizes and axes.
func (b *builder) integer(n int) string {
	return b.constant(protos.TensorProto_INT64, littleEndian([]int64{int64(n)}), 1)
}

func (b *builder) constant(kind protos.TensorProto_DataType, raw []byte, shape ...int) string {
	tensor := &protos.TensorProto{Name: b.newName("constant"), DataType: int32(kind), RawData: raw}
	for _, size := range shape {
		tensor.Dims = append(tensor.Dims, int64(size))
	}
	b.graph.Initializer = append(b.graph.Initializer, tensor)
	return tensor.GetName()
}

func (b *builder) floats(values []float32, shape ...int) string {
	return b.constant(protos.TensorProto_FLOAT, littleEndian(values), shape...)
}

func (b *builder) halves(values []float32, shape ...int) string {
	bits := make([]uint16, len(values))
	for i, value := range values {
		bits[i] = float16.Fromfloat32(value).Bits()
	}
	return b.constant(protos.TensorProto_FLOAT16, littleEndian(bits), shape...)
}

func littleEndian[T float32 | uint16 | int8 | int64](values []T) []byte {
	raw, _ := binary.Append(nil, binary.LittleEndian, values) // it fails only for types of no fixed size
	return raw
}

// input declares an input whose axes have any size; axes with one name have one size.
func (b *builder) input(name string, kind protos.TensorProto_DataType, axes ...string) {
	b.graph.Input = append(b.graph.Input, valueInfo(name, kind, axes))
}

func valueInfo(name string, kind protos.TensorProto_DataType, axes []string) *protos.ValueInfoProto {
	shape := &protos.TensorShapeProto{}
	for _, axis := range axes {
		shape.Dim = append(shape.Dim, &protos.TensorShapeProto_Dimension{Value: &protos.TensorShapeProto_Dimension_DimParam{DimParam: axis}})
	}
	tensor := &protos.TypeProto_Tensor{ElemType: int32(kind), Shape: shape}
	return &protos.ValueInfoProto{Name: name, Type: &protos.TypeProto{Value: &protos.TypeProto_TensorType{TensorType: tensor}}}
}

// marshal returns the model file of a graph whose one output is the float matrix named output.
func (b *builder) marshal(output string) ([]byte, error) {
	b.graph.Name = "byline"
	b.graph.Output = []*protos.ValueInfoProto{valueInfo(output, protos.TensorProto_FLOAT, []string{"rows", "width"})}
	return proto.Marshal(&protos.ModelProto{
		IrVersion:   irVersion,
		OpsetImport: []*protos.OperatorSetIdProto{{Version: opset}, {Domain: fusedDomain, Version: 1}},
		Graph:       &b.graph,
	})
}
