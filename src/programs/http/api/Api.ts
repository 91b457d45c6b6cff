/** The HTTP API as a value: it gives the routes, the OpenAPI document and a typed client. */
import * as HttpApi from "@effect/platform/HttpApi"
import * as HttpApiEndpoint from "@effect/platform/HttpApiEndpoint"
import * as HttpApiGroup from "@effect/platform/HttpApiGroup"
import * as HttpApiSchema from "@effect/platform/HttpApiSchema"
import * as OpenApi from "@effect/platform/OpenApi"
import * as Arr from "effect/Array"
import * as Record from "effect/Record"
import * as Schema from "effect/Schema"
import { PlatformId } from "../../../schema/Config.js"
import { InboxStatus } from "../../../schema/Inbox.js"
import { IntentStatus } from "../../../schema/Intent.js"
import { MessageBody, MessageRelation, MessageTarget, OutboundAttachment } from "../../../schema/Message.js"
import { MessageReceipt } from "../../../schema/Receipt.js"
import { Reloaded } from "../../../schema/Reload.js"
import { PairingEntry } from "../../../services/internal/receive/Pairing.js"
import { Status, Story, SummaryPage } from "../../inspection/Views.js"
import { statusOf } from "../Problem.js"
import { conversationApi } from "./ConversationApi.js"
import { Decided, Decision, OpenQuestion } from "./QuestionViews.js"
import { reminders, schedules } from "./ScheduleApi.js"
import { sessionApi } from "./SessionApi.js"

const { get, post } = HttpApiEndpoint
const text = Schema.optional(Schema.String)
const between = (least: number, most: number) =>
  Schema.optional(Schema.NumberFromString.pipe(Schema.int(), Schema.between(least, most)))
const about = (summary: string) => OpenApi.annotations({ summary })

/** A mistyped key is refused, since what it was meant to say would be lost. */
const payload = <Fields extends Schema.Struct.Fields>(fields: Fields) =>
  Schema.Struct(fields).annotations({ parseOptions: { onExcessProperty: "error" } })

const problems = Object.values(Arr.groupBy(Record.keys(statusOf), (kind) => String(statusOf[kind]))).map((kinds) =>
  Schema.Struct({
    error: Schema.Literal(...kinds),
    message: Schema.String,
    intentId: text,
    partialReceipt: Schema.optional(MessageReceipt)
  }).annotations(HttpApiSchema.annotations({ status: statusOf[kinds[0]], description: kinds.join(", ") }))
)

const id = HttpApiSchema.param("id", Schema.String)

/** The `next` of a page. */
const cursor = Schema.Union(
  Schema.NumberFromString.pipe(Schema.int(), Schema.between(0, Number.MAX_SAFE_INTEGER)),
  Schema.String.pipe(Schema.pattern(/^\d{1,15}(-\d{1,15}){1,3}$/))
)

const queue = <Name extends string>(name: Name, statuses: ReadonlyArray<string>) =>
  HttpApiGroup.make(name)
    .add(
      get("list", "/")
        .setUrlParams(
          Schema.Struct({
            status: Schema.optional(Schema.Literal(...statuses)),
            channel: text,
            search: Schema.optional(Schema.String.pipe(Schema.maxLength(1000))),
            before: Schema.optional(cursor),
            limit: between(1, 200)
          })
        )
        .addSuccess(SummaryPage)
        .annotateContext(about("List and search, newest first"))
    )
    .add(get("show")`/${id}`.addSuccess(Story).annotateContext(about("Show one message, with its timeline")))
    .add(post("retry")`/${id}/retry`.addSuccess(Story).annotateContext(about("Try it again now")))
    .add(post("cancel")`/${id}/cancel`.addSuccess(Story).annotateContext(about("Stop it, if it is not too late")))
    .prefix(`/${name}`)

const destination = {
  channel: Schema.NonEmptyString,
  target: Schema.Struct({
    ...MessageTarget.fields,
    id: Schema.compose(PlatformId, MessageTarget.fields.id),
    threadId: Schema.optional(PlatformId)
  })
}

const [Upload, Link] = OutboundAttachment.members
const content = {
  body: Schema.optional(MessageBody),
  attachments: Schema.optional(
    Schema.Array(Schema.Union(Schema.Struct({ ...Upload.fields, bytes: Schema.Uint8ArrayFromBase64 }), Link))
  ),
  silent: Schema.optional(Schema.Boolean)
}

const Keyed = Schema.Struct({
  "idempotency-key": Schema.optional(Schema.String.pipe(Schema.length({ min: 1, max: 256 })))
})

/** `wait` is how many seconds to wait for the platform: 30 unless given. */
const sender = <Name extends string>(name: Name, path: `/${string}`, summary: string) =>
  post(name, path)
    .setHeaders(Keyed)
    .setUrlParams(Schema.Struct({ wait: between(0, 300) }))
    .annotateContext(about(summary))

const failure = Schema.Struct({ kind: Schema.String, message: Schema.String })
const Sent = Schema.Struct({ status: Schema.Literal("sent"), intentId: Schema.String, receipt: MessageReceipt })
const Queued = Schema.Struct({ status: Schema.Literal("queued"), intentId: Schema.String, failure })
const Unsent = Schema.Struct({ status: Schema.Literal("queued", "failed"), intentId: text, failure })

const Outcome = Schema.extend(
  Schema.Struct({ channel: Schema.String, target: MessageTarget }),
  Schema.Union(Sent, Unsent)
)

const senders = HttpApiGroup.make("senders")
  .add(
    sender("send", "/messages", "Send a message")
      .setPayload(payload({ ...destination, ...content, relation: Schema.optional(MessageRelation) }))
      .addSuccess(Sent)
      .addSuccess(Queued, { status: 202 })
  )
  .add(
    sender("edit", "/messages/edit", "Replace the text of a message, by its receipt")
      .setPayload(payload({ receipt: MessageReceipt, body: MessageBody }))
      .addSuccess(Sent)
      .addSuccess(Queued, { status: 202 })
  )
  .add(
    sender("delete", "/messages/delete", "Delete a message, by its receipt")
      .setPayload(payload({ receipt: MessageReceipt }))
      .addSuccess(Schema.Struct({ status: Schema.Literal("deleted") }))
      .addSuccess(Queued, { status: 202 })
  )
  .add(
    sender("broadcast", "/broadcasts", "Send one message to many chats")
      .setPayload(payload({ targets: Schema.NonEmptyArray(Schema.Struct(destination)), ...content, reason: text }))
      .addSuccess(Schema.Struct({ outcomes: Schema.Array(Outcome) }))
  )
  .add(
    post("hook", "/hooks")
      .setHeaders(Keyed)
      .setPayload(payload({ ...destination, prompt: Schema.NonEmptyString }))
      .addSuccess(Schema.Struct({ status: Schema.Literal("recorded", "duplicate"), id: Schema.String }), {
        status: 202
      })
      .annotateContext(about("Start an agent turn whose answer goes to a chat"))
  )

const pairing = HttpApiGroup.make("pairing")
  .add(
    get("list", "/pairing")
      .addSuccess(Schema.Struct({ items: Schema.Array(PairingEntry) }))
      .annotateContext(about("List open requests, then approved users"))
  )
  .add(
    post("approve", "/pairing/approve")
      .setPayload(payload({ code: Schema.String }))
      .addSuccess(PairingEntry)
      .annotateContext(about("Let in the user who was given a code"))
  )
  .add(
    post("revoke", "/pairing/revoke")
      .setPayload(payload({ channel: Schema.String, userId: PlatformId }))
      .annotateContext(about("End a user's access, or refuse their request"))
  )

const [channel, code] = [HttpApiSchema.param("channel", Schema.String), HttpApiSchema.param("code", Schema.String)]

const questions = HttpApiGroup.make("questions")
  .add(
    get("list", "/questions")
      .addSuccess(Schema.Struct({ items: Schema.Array(OpenQuestion) }))
      .annotateContext(about("List the questions that turns are waiting for, oldest first"))
  )
  .add(
    post("answer")`/questions/${channel}/${code}`
      .setPayload(payload(Decision.fields))
      .addSuccess(Decided)
      .annotateContext(about("Approve, deny or answer a question"))
  )

const gateway = HttpApiGroup.make("gateway")
  .add(get("status", "/status").addSuccess(Status).annotateContext(about("Channel health, backlog and throughput")))
  .add(
    get("events", "/events")
      .addSuccess(HttpApiSchema.Text({ contentType: "text/event-stream" }))
      .annotateContext(about("Follow receive, task, delivery and channel events"))
  )
  .add(post("reload", "/reload").addSuccess(Reloaded).annotateContext(about("Read the config file again")))

/**
 * Effect gives every schema of an unknown value the same `$id`, which JSON Schema forbids. It also gives each operation
 * `security: []`, which would say that the operation needs no token.
 */
const isMistaken = (key: string, value: unknown) => key === "$id" || (key === "security" && Array.isArray(value))

const finishDocument = (generated: object) => {
  const document = JSON.parse(JSON.stringify(generated, (key, value) => (isMistaken(key, value) ? undefined : value)))
  return {
    ...document,
    security: [{ token: [] }],
    components: { ...document.components, securitySchemes: { token: { type: "http", scheme: "bearer" } } }
  }
}

/** Everything under `/api`. */
export class GatewayApi extends HttpApi.make("postrider")
  .add(gateway)
  .add(senders)
  .add(queue("outbox", IntentStatus.literals))
  .add(queue("inbox", InboxStatus.literals))
  .add(pairing)
  .add(questions)
  .add(schedules)
  .add(reminders)
  .add(conversationApi)
  .add(sessionApi)
  .addError(Schema.Union(...problems))
  .prefix("/api")
  .annotateContext(OpenApi.annotations({ title: "Postrider", transform: finishDocument })) {}
