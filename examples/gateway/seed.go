package main

import (
	"context"
	"net/http"
	"net/url"
	"strings"
)

// sampleAuthor signs the samples, all of which a language model wrote.
const sampleAuthor = "Sample (written by an AI)"

var samples = []struct{ title, body string }{
	{"Why do my tomato leaves turn yellow?", `Yellowing tomato leaves are a common issue, and the good news is that the cause is usually easy to identify. The most frequent culprit is inconsistent watering, which can stress the roots and limit nutrient uptake. Additionally, a nitrogen deficiency often shows up first on the older, lower leaves.

To address the problem, water deeply and consistently, apply a balanced fertilizer, and ensure good air circulation around each plant. By monitoring your plants closely and making these simple adjustments, you can keep them healthy and productive throughout the growing season.`},
	{"Is a steel frame still worth it for a touring bike?", `Great question! Steel remains an excellent choice for touring, as it offers a compelling balance of durability, comfort, and repairability. While aluminum and carbon frames are lighter, steel absorbs road vibrations effectively, which can significantly reduce fatigue on long rides.

It is also worth considering your budget, the terrain you plan to explore, and how much gear you intend to carry. Ultimately, the best frame is the one that aligns with your individual needs and riding style, so test riding a few options is highly recommended.`},
	{"Start here: what this demo does", `Reply with 30 words or more of your own, then paste in something from a chatbot. The moderator view shows what Byline made of each.`},
}

// seed posts the samples as a browser would, so that their verdicts are the model's own.
func seed(ctx context.Context, forumURL string) error {
	for _, sample := range samples {
		form := url.Values{"name": {sampleAuthor}, "title": {sample.title}, "body": {sample.body}}
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, forumURL+"/threads", strings.NewReader(form.Encode()))
		if err != nil {
			return err
		}
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		response.Body.Close()
	}
	return nil
}
