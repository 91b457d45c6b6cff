/** Who may use the API. No cookie is ever set, so a browser adds nothing to another site's request. */
import type * as HttpServerRequest from "@effect/platform/HttpServerRequest"
import * as Redacted from "effect/Redacted"
import { safeEqual } from "../../layers/channels/sdk/transport/Webhook.js"

type Request = Pick<HttpServerRequest.HttpServerRequest, "headers">

/** Whether a request's bearer token is `secret`, in constant time. */
export const bears = ({ headers }: Request, secret: Redacted.Redacted): boolean =>
  safeEqual(/^bearer +(\S+)$/i.exec(headers.authorization ?? "")?.[1], Redacted.value(secret))

/** Whether a page of another origin made the request. Behind a proxy only the browser's own word can tell. */
export const isCrossSite = ({ headers: { origin, host, "sec-fetch-site": site } }: Request): boolean => {
  if (origin === undefined) return false
  return site === undefined ? URL.parse(origin)?.host !== host : site !== "same-origin"
}
