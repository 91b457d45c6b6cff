/** `postrider/channel-message`: all that an adapter imports. docs/adapters.md lists each name. */

// The contract: what an adapter declares and implements, and what the gateway lends it.

export { type ChannelDefinition, defineChannel, defineChannelMessageAdapter } from "./layers/channels/sdk/Definition.js"
export { optionalDependency } from "./layers/channels/sdk/OptionalDependency.js"
export type {
  Account,
  ChannelHost,
  ChannelMessageAdapter,
  ChannelStore,
  Inlet,
  MessageEventClass,
  MessageLiveAdapter,
  MessageOriginAdapter,
  MessagePreflightResult,
  MessageReceiveAdapter,
  MessageSendAdapter,
  NativeStream,
  OwnReaction,
  PreviewHooks,
  QuoteRequest,
  Reconciliation,
  SetupFinding,
  TaskLifecycleHook,
  UnitContext,
  WebhookRequest,
  WebhookResponse
} from "./services/Adapter.js"
export type { ChannelSpec } from "./services/Channels.js"
export type { HttpRequest, HttpResponse, HttpService } from "./services/Http.js"

// The data that passes between an adapter and the core.

export { RenderedMessageUnit, UnitPayload } from "./schema/Batch.js"
export type { ContentKind, MessageCapabilities, ReceiveAckPolicy } from "./schema/Capabilities.js"
export type { MenuCommand } from "./schema/Command.js"
export { BaseUrl, ChannelSettings, PlatformId, Secret, TimeSpan, withDefault } from "./schema/Config.js"
export type { ChannelTaskLifecycleEvent } from "./schema/Events.js"
export { ChannelError, ConfigError, DeliveryFailureKind, describe } from "./schema/Failure.js"
export { linkLine } from "./schema/FileNotice.js"
export type { BotRemoved, ChatMoved, Deletion, Edit, InboundEvent, Press, Reaction } from "./schema/InboundEvent.js"
export { LiveCancelReason, LiveMessageState } from "./schema/LiveState.js"
export {
  ChannelMessage,
  type InboundMessage,
  MessageActor,
  MessageAttachment,
  MessageButton,
  MessageQuote,
  MessageRelation,
  MessageTarget,
  replyToId
} from "./schema/Message.js"
export { MessageOrigin, shouldDropOpenClawEcho } from "./schema/Origin.js"
export { MessageReceipt, MessageReceiptPart, platformIds, type SentPart } from "./schema/Receipt.js"

// Calling a platform's API, and reading its answers.

export { type AccessToken, cachedToken } from "./layers/channels/sdk/api/AccessToken.js"
export { CertificateAuthority } from "./layers/channels/sdk/api/CertificateAuthority.js"
export { reachingUsers } from "./layers/channels/sdk/api/DirectChats.js"
export { download, downloadPublic } from "./layers/channels/sdk/api/Download.js"
export { conforms, parseJson, readAs, readEach, readOrFail } from "./layers/channels/sdk/api/Json.js"
export {
  type ApiRefusal,
  type ApiRequest,
  apiPath,
  type JsonApi,
  type JsonApiOptions,
  jsonApi
} from "./layers/channels/sdk/api/JsonApi.js"
export { oauthGrant } from "./layers/channels/sdk/api/OAuthGrant.js"
export * as Optional from "./layers/channels/sdk/api/Optional.js"
export { kindOfStatus, orIfMissing, postsNothing, refusalOf, unlessRefused } from "./layers/channels/sdk/api/Refusal.js"
export { remembered, rememberedFor } from "./layers/channels/sdk/api/Remembered.js"
export { replyIfPossible } from "./layers/channels/sdk/api/ReplyIfPossible.js"

// Listening: polls, sockets and webhooks, and catching up after a gap.

export {
  backfill,
  backfillLimits,
  type History,
  makeWatermark,
  type Watermark
} from "./layers/channels/sdk/transport/Backfill.js"
export { makeBacklog } from "./layers/channels/sdk/transport/Backlog.js"
export { makeCorrelator } from "./layers/channels/sdk/transport/Correlator.js"
export { jwtVerifier, signJwt, type VerifiedJwt } from "./layers/channels/sdk/transport/Jwt.js"
export { type KnownChats, knownChats } from "./layers/channels/sdk/transport/KnownChats.js"
export { type PollPage, type PollPosition, poll } from "./layers/channels/sdk/transport/Poll.js"
export { type GatewayEvent, resumableGateway } from "./layers/channels/sdk/transport/ResumableGateway.js"
export { readServerEvents, type ServerEvent } from "./layers/channels/sdk/transport/ServerEvents.js"
export { openSocket, type SocketConnection, type SocketOptions } from "./layers/channels/sdk/transport/Socket.js"
export {
  acknowledged,
  bodyText,
  formBody,
  hmacSha256,
  isRecent,
  jsonBody,
  jsonResponse,
  safeEqual,
  textResponse
} from "./layers/channels/sdk/transport/Webhook.js"

// Translating a platform's messages, buttons and reactions.

export {
  namedInText,
  readsUnaddressed,
  roomOrThread,
  withoutAddress
} from "./layers/channels/sdk/message/Addressing.js"
export { asListed } from "./layers/channels/sdk/message/Aliases.js"
export { asForward } from "./layers/channels/sdk/message/AsForward.js"
export { attachmentKind } from "./layers/channels/sdk/message/AttachmentKind.js"
export { buttonCommand, buttonData, fitLabels, pressOf } from "./layers/channels/sdk/message/Buttons.js"
export {
  contactText,
  inWords,
  linkCardText,
  locationText,
  pollText,
  stickerText
} from "./layers/channels/sdk/message/InWords.js"
export { messageIdOf } from "./layers/channels/sdk/message/MessageId.js"
export { decodeOrigin, encodeOrigin } from "./layers/channels/sdk/message/OriginMetadata.js"
export {
  contentOfPieces,
  type MessagePiece,
  quoteOfPieces,
  replyOfPieces
} from "./layers/channels/sdk/message/Pieces.js"
export { type EmojiTable, emojiTable, oneReactionAtATime } from "./layers/channels/sdk/message/Reactions.js"
export { firstCharacters, hasAddress } from "./layers/channels/sdk/message/Text.js"
export { pressesAndNotices, refuseUnreadable } from "./layers/channels/sdk/message/Unreadable.js"

// Writing text in a platform's markup.

export { type Dialect, defusePings, makeDialect } from "./layers/channels/sdk/render/Dialect.js"
export * as Dialects from "./layers/channels/sdk/render/Dialects.js"
export type { MessageRenderAdapter } from "./layers/channels/sdk/render/Renderer.js"
export { StyleRanges, styleRanges } from "./layers/channels/sdk/render/StyleRanges.js"
