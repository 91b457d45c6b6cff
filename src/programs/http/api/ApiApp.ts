/** Builds the API's routes. This is the heavy part, which `gatewayApp` loads on first use. */
import * as Etag from "@effect/platform/Etag"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Headers from "@effect/platform/Headers"
import * as HttpApiBuilder from "@effect/platform/HttpApiBuilder"
import { HttpApiDecodeError } from "@effect/platform/HttpApiError"
import type * as HttpApp from "@effect/platform/HttpApp"
import * as HttpPlatform from "@effect/platform/HttpPlatform"
import * as HttpRouter from "@effect/platform/HttpRouter"
import { RouteNotFound } from "@effect/platform/HttpServerError"
import * as HttpServerRequest from "@effect/platform/HttpServerRequest"
import * as HttpServerResponse from "@effect/platform/HttpServerResponse"
import * as Path from "@effect/platform/Path"
import * as Arr from "effect/Array"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Scope from "effect/Scope"
import { showPath } from "../../../schema/Settings.js"
import { makeBodyReader } from "../../../services/internal/http/Uploads.js"
import { Limits } from "../../../services/Limits.js"
import type { AppServices } from "../AppServices.js"
import { refuse } from "../Problem.js"
import { GatewayApi } from "./Api.js"
import { conversationRoutes } from "./ConversationRoutes.js"
import { operatorRoutes } from "./OperatorRoutes.js"
import { questionRoutes } from "./QuestionRoutes.js"
import { reminderRoutes, scheduleRoutes } from "./ScheduleRoutes.js"
import { senderRoutes } from "./SenderRoutes.js"
import { sessionRoutes } from "./SessionRoutes.js"

/** No route reads or writes a file. */
const noFiles = Layer.provideMerge(
  Layer.mergeAll(HttpPlatform.layer, Etag.layerWeak, Path.layer),
  FileSystem.layerNoop({})
)

/** One line for each field. A union reports each of its members, and an optional field also `undefined`. */
const mistakesIn = ({ issues }: HttpApiDecodeError) =>
  Object.entries(Arr.groupBy(issues, ({ path }) => showPath(["request", ...path])))
    .slice(0, 10)
    .map(([path, found]) => {
      const wanted = found.map(({ message }) => message.replace(/^Expected |, actual [^]*$/g, ""))
      const prefix = found[0].message.startsWith("Expected ") ? "expected " : ""
      return `${path}: ${prefix}${wanted.filter((each) => each !== "undefined").join(" or ")}`
    })
    .join("\n")

const plainRefusals = HttpApiBuilder.middleware((app) =>
  Effect.catchAllCause(app, (cause) => {
    const error = Cause.squash(cause)
    if (error instanceof RouteNotFound) return refuse("not_found", "No such route. /api/openapi.json lists them.")
    if (!(error instanceof HttpApiDecodeError)) return Effect.failCause(cause)
    return refuse("invalid_payload", mistakesIn(error))
  })
)

/** Time for the largest file on a slow link. */
const deadlineMs = 300_000

/** Reads the body as JSON, whatever its content type says, so that a bad one is refused in plain words. */
const withJsonBody = (app: HttpApp.Default, maxBytes: number): HttpApp.Default => {
  const readBody = makeBodyReader()
  return Effect.gen(function* () {
    const given = yield* HttpServerRequest.HttpServerRequest
    if (given.method !== "POST") return yield* app
    const body = yield* readBody(given, { maxBytes, deadlineMs })
    const request = HttpServerRequest.fromWeb(new Request("http://localhost", { method: "POST", body })).modify({
      url: given.url,
      headers: Headers.set(given.headers, "content-type", "application/json")
    })
    if (!(yield* Effect.isSuccess(request.json))) return refuse("invalid_payload", "The body is not JSON")
    return yield* Effect.provideService(app, HttpServerRequest.HttpServerRequest, request)
  }).pipe(
    Effect.catchTag("UploadFailed", ({ kind, message }) =>
      HttpServerResponse.setHeader(refuse(kind, message), "connection", "close")
    )
  )
}

export const makeApiApp: Effect.Effect<HttpApp.Default, never, AppServices | Scope.Scope> = Effect.gen(function* () {
  const { attachmentBytes, answerLength } = yield* Limits
  const context = yield* Layer.build(
    // Fresh, since a host may have an `HttpApi` of its own, whose router this must not join.
    Layer.fresh(
      Layer.mergeAll(plainRefusals, HttpApiBuilder.middlewareOpenApi({ path: "/api/openapi.json" })).pipe(
        Layer.provideMerge(
          Layer.provide(HttpApiBuilder.api(GatewayApi), [
            conversationRoutes,
            operatorRoutes,
            questionRoutes,
            reminderRoutes,
            scheduleRoutes,
            senderRoutes,
            sessionRoutes
          ])
        ),
        Layer.provideMerge(Layer.mergeAll(HttpApiBuilder.Router.Live, HttpApiBuilder.Middleware.layer, noFiles))
      )
    )
  )
  const app = yield* HttpApiBuilder.httpApp.pipe(
    HttpRouter.withRouterConfig({ maxParamLength: 16_384 }),
    Effect.provide(context)
  )
  // Room for one file of the largest size in base64, and the longest text.
  return withJsonBody(Effect.provide(app, context), Math.ceil(1.5 * attachmentBytes) + answerLength)
})
