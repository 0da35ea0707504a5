openapi: 3.0.3
info:
  title: Byline
  version: "1"
  description: Tells whether a text was written by an AI. Texts sent here make no record, and go to no LLM.
  license:
    name: Apache-2.0
servers:
  - url: /
security:
  - token: []
paths:
  /v1/score:
    post:
      operationId: score
      summary: Score one text, or many
      description: >-
        An object gets a verdict, and an array gets an array of verdicts in the same order. A text that cannot be
        judged, or is not reached within a minute, gets the label `unscored`, not an error.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              oneOf:
                - $ref: "#/components/schemas/Text"
                - type: array
                  maxItems: 1000
                  items:
                    $ref: "#/components/schemas/Text"
      responses:
        "200":
          description: The verdicts.
          content:
            application/json:
              schema:
                oneOf:
                  - $ref: "#/components/schemas/Verdict"
                  - type: array
                    items:
                      $ref: "#/components/schemas/Verdict"
        "400":
          $ref: "#/components/responses/Error"
        "401":
          $ref: "#/components/responses/Error"
        "413":
          $ref: "#/components/responses/Error"
        "503":
          $ref: "#/components/responses/Error"
components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
      description: A token of any role, from `byline token create` or the review page.
  responses:
    Error:
      description: The body is malformed (400) or over 8 MiB (413), the token is wrong (401), or NATS is down (503).
      content:
        application/json:
          schema:
            type: object
            required: [error]
            properties:
              error:
                type: string
  schemas:
    Text:
      type: object
      required: [text]
      properties:
        text:
          type: string
          description: The text as posted. Over 256 KiB, it is `unscored` as `too_large`.
        id:
          type: string
          description: Comes back as the verdict's `id`.
        prompt:
          type: string
          description: The title or question that the text answers.
        markup:
          type: string
          enum: [markdown, discourse, html, bbcode, plain]
          default: markdown
        rates:
          type: object
          description: The shares of human posts that may get each label. By default, the server's.
          properties:
            suspect:
              type: number
              maximum: 0.05
            machine:
              type: number
              maximum: 0.05
    Verdict:
      type: object
      additionalProperties: false
      required: [id, label, score, distance, words]
      properties:
        id:
          type: string
        label:
          type: string
          enum: [human, suspect, machine, unscored]
        reason:
          type: string
          description: Why the text is `unscored`.
          enum: [too_short, language, too_large, unreadable, timeout, overloaded, unavailable]
        score:
          type: number
          minimum: 0
          maximum: 1
          description: >-
            Rises with the evidence of a machine, but is not a probability: 1 in 200 human posts reach 0.5.
        distance:
          type: number
          description: The L2 distance from the most suspicious passage to its nearest machine-written references.
        reference:
          type: string
          enum: [screen, bank, cache, generated]
        family:
          type: string
          description: A guess at the LLM family behind a flagged text. Only an admin's token gets it.
        spans:
          type: array
          description: The passages that read as machine-written, as offsets into the text's UTF-8 bytes.
          items:
            type: object
            required: [start, end, score]
            properties:
              start:
                type: integer
              end:
                type: integer
              score:
                type: number
        words:
          type: integer
          description: The author's own words, without quotes and code.
        model:
          type: string
        provisional:
          type: boolean
          description: More time could change the verdict.
