package dataset

import (
	"fmt"
	"strconv"
	"strings"
)

// parseLabel reads a label, or without one goes by the model's name.
func parseLabel(label, model string) (string, error) {
	switch foldName(label) {
	case "":
		if strings.EqualFold(model, Human) {
			return Human, nil
		}
		if knownFamily(model) != "" {
			return Machine, nil
		}
		return "", nil
	case Human, "humanwritten", "false":
		return Human, nil
	case Machine, "machinegenerated", "ai", "aigenerated", "llm", "generated", "true":
		return Machine, nil
	case Mixed:
		return Mixed, nil
	}
	// SemEval numbers its generators from 1, and names them too. Other numbers may mean anything.
	switch class, err := strconv.ParseFloat(strings.Replace(label, ",", ".", 1), 64); {
	case err != nil:
	case class == 0:
		return Human, nil
	case class == 1, class > 1 && model != "" && !strings.EqualFold(model, Human):
		return Machine, nil
	}
	return "", fmt.Errorf("has the label %.40q: use human, machine or mixed, or 0 for human and 1 for machine", label)
}

// familyMarks is in order of precedence: a model is often named after the one it was made from too.
var familyMarks = []struct{ mark, family string }{
	{"deepseek", "deepseek"},
	{"gptj", "other"},
	{"gptneo", "other"},
	{"gpt4all", "other"},
	{"gpt", "gpt"},
	{"davinci", "gpt"},
	{"claude", "claude"},
	{"gemini", "gemini"},
	{"gemma", "gemini"},
	{"llama", "llama"},
	{"qwen", "qwen"},
	{"qwq", "qwen"},
	{"grok", "grok"},
	{"stral", "mistral"},
	{"mixtral", "mistral"},
	{"cohere", "cohere"},
	{"commandr", "cohere"},
	{"commanda", "cohere"},
}

func knownFamily(model string) string {
	name := foldName(model)
	for _, m := range familyMarks {
		if strings.Contains(name, m.mark) {
			return m.family
		}
	}
	if len(name) >= 2 && name[0] == 'o' && '1' <= name[1] && name[1] <= '9' {
		return "gpt"
	}
	return ""
}

func familyOf(r Record) string {
	switch {
	case r.Label == "":
		return ""
	case r.Label == Human:
		return Human
	case r.Model == "":
		return knownFamily(r.Source) // DAIGT names the model there
	}
	if family := knownFamily(r.Model); family != "" {
		return family
	}
	return "other"
}
