import { hash } from "node:crypto"
import { readFile } from "node:fs/promises"
import { createRequire } from "node:module"
import { dirname, join } from "node:path"
import * as HttpServerResponse from "@effect/platform/HttpServerResponse"
import * as Effect from "effect/Effect"

const allow = (page: string, tag: "script" | "style") => {
  const [, content = ""] = new RegExp(`<${tag}[^>]*>([^]*?)</${tag}>`).exec(page) ?? []
  return `${tag}-src 'sha256-${hash("sha256", content, "base64")}'`
}

/** The console: one page, which holds no data. Its policy lets it run its own script and style, and call home. */
export const consolePage: Effect.Effect<HttpServerResponse.HttpServerResponse> = Effect.promise(async () => {
  const root = dirname(createRequire(import.meta.url).resolve("postrider/package.json"))
  const page = await readFile(join(root, "dist", "console.html"), "utf8")
  const policy = [
    "default-src 'none'",
    allow(page, "script"),
    allow(page, "style"),
    "connect-src 'self'",
    "img-src data:",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'"
  ]
  return HttpServerResponse.text(page, {
    contentType: "text/html; charset=utf-8",
    headers: {
      "content-security-policy": policy.join("; "),
      "x-frame-options": "DENY",
      "cross-origin-opener-policy": "same-origin",
      "referrer-policy": "no-referrer"
    }
  })
})
