# The runs behind docs/papers.md, sized for two cores. PAPER_SETTINGS= gives the papers' own settings.
PAPER_SETTINGS ?= --encoder sentence-transformers/all-MiniLM-L6-v2 --layers 3 --tokens 96 --epochs 1 --rate 2e-4 --pairs 2000
# RECIPE is the system. ON names the data sets to train on, and TEST those to test on.
RECIPE ?= claid
ON ?= hc3 daigt outfox
TEST ?= $(ON)

paper_part = $(foreach set,$(2),$(3) $(CORPUS)/papers/$(set)/$(1).jsonl.gz)

.PHONY: paper attribution

paper: build
	bin/byline train --recipe $(RECIPE) $(PAPER_SETTINGS) $(call paper_part,train,$(ON),) \
		$(call paper_part,dev,$(ON),--dev) $(call paper_part,test,$(TEST),--test) $(ARGS)

attribution: build
	bin/byline train --recipe $(RECIPE) $(PAPER_SETTINGS) --per-class 1000 \
		$(CORPUS)/train --dev $(CORPUS)/dev --test $(CORPUS)/test $(ARGS)
