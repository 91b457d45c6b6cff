/** This file imports no code, so that the console can bundle it. */
import type { Usage } from "./Usage.js"

/** Such as "1,200 tokens in, 300 out, 0.04 USD". */
export const usageText = ({ inputTokens, cachedTokens, outputTokens, cost = {} }: Usage): string =>
  [
    inputTokens !== undefined && `${inputTokens.toLocaleString("en")} tokens in`,
    cachedTokens !== undefined && cachedTokens > 0 && `${cachedTokens.toLocaleString("en")} from the cache`,
    outputTokens !== undefined && `${outputTokens.toLocaleString("en")} out`,
    ...Object.entries(cost).map(([currency, sum]) => `${sum.toFixed(sum < 0.1 ? 4 : 2)} ${currency}`)
  ]
    .filter(Boolean)
    .join(", ")
