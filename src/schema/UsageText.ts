/** This file imports no code, so that the console can bundle it. */

import type { Usage } from "./Usage.js"
import { phrase, type Wording } from "./Words.js"

/** Such as "1,200 tokens in, 300 out, 0.04 USD". */
export const usageText = (
  { inputTokens, cachedTokens, outputTokens, cost = {} }: Usage,
  wording: Wording = {}
): string =>
  [
    inputTokens !== undefined && phrase(wording, "tokensIn", { count: inputTokens.toLocaleString("en") }),
    cachedTokens !== undefined &&
      cachedTokens > 0 &&
      phrase(wording, "tokensCached", { count: cachedTokens.toLocaleString("en") }),
    outputTokens !== undefined && phrase(wording, "tokensOut", { count: outputTokens.toLocaleString("en") }),
    ...Object.entries(cost).map(([currency, sum]) => `${sum.toFixed(sum < 0.1 ? 4 : 2)} ${currency}`)
  ]
    .filter(Boolean)
    .join(", ")
