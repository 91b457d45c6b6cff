/** `postrider`: the services, and the layers that they run on. */
export * as AcpAgent from "./layers/agents/acp/AcpAgent.js"
export * as EchoAgent from "./layers/agents/EchoAgent.js"
export * as ClientHttp from "./layers/http/ClientHttp.js"
export * as LogListener from "./layers/listeners/LogListener.js"
export * as MemoryState from "./layers/state/MemoryState.js"
export * as SqliteState from "./layers/state/SqliteState.js"
export * as CommandTranscriber from "./layers/transcribers/CommandTranscriber.js"
export * as OpenAiTranscriber from "./layers/transcribers/OpenAiTranscriber.js"
export * as Alerts from "./programs/health/Alerts.js"
export * as Postrider from "./programs/Postrider.js"
export { type BroadcastOptions, type BroadcastOutcome, broadcast } from "./programs/senders/Broadcast.js"
export * as FollowUp from "./programs/senders/FollowUp.js"
export * as Hooks from "./programs/senders/Hooks.js"
export * as MessageTool from "./programs/senders/MessageTool.js"
export * as Reminders from "./programs/senders/Reminders.js"
export * as Schedules from "./programs/senders/Schedules.js"
export * as turn from "./programs/turn/Hosted.js"
export { type BatchAtomicity, RenderedMessageBatch, RenderedMessageUnit } from "./schema/Batch.js"
export type { MessageCapabilities, ReceiveAckPolicy, StreamingMode } from "./schema/Capabilities.js"
export { type ChannelIdentityConfig, type ChannelMemoryScopeConfig, ChannelSettings } from "./schema/Config.js"
export { defaultWords } from "./schema/DefaultWords.js"
export type { Destination } from "./schema/Destination.js"
export type {
  AgentInChannel,
  CancelReason,
  ChannelEvent,
  ChannelHealth,
  ChannelSide,
  ChannelTaskLifecycleEvent,
  ChatActivityEvent,
  DeliveryEvent,
  PlanStep,
  ReceiveEvent,
  ToolCallEvent
} from "./schema/Events.js"
export {
  AgentError,
  AuthFailure,
  CancelledFailure,
  ChannelError,
  ConfigError,
  ConflictFailure,
  DeliveryFailure,
  DeliveryFailureKind,
  InvalidPayloadFailure,
  NotFoundFailure,
  PermissionFailure,
  RateLimitFailure,
  SendFailure,
  type Sent,
  StoreError,
  TransientFailure,
  UnknownAfterSend,
  UnknownFailure
} from "./schema/Failure.js"
export { Erased, Exported, type SubjectInput } from "./schema/forgetting/Subject.js"
export type { HistoryEntry, HistoryOptions } from "./schema/History.js"
export type { HookInput } from "./schema/Hook.js"
export type { ChannelRuntimeIdentity, ChannelRuntimeMemoryScope, DerivedIdentity } from "./schema/Identity.js"
export type { ChatEvent } from "./schema/InboundEvent.js"
export { InboxRecord } from "./schema/Inbox.js"
export { DurableSendIntent, type MessageDurabilityPolicy } from "./schema/Intent.js"
export type { Verdict } from "./schema/inbound/Admission.js"
export { LiveMessageState } from "./schema/LiveState.js"
export {
  ChannelMessage,
  MessageActor,
  type MessageAddress,
  MessageAttachment,
  MessageBody,
  MessageButton,
  type MessageContent,
  MessageQuote,
  MessageRelation,
  MessageTarget,
  OutboundAttachment,
  OutboundMessage,
  type SystemReason
} from "./schema/Message.js"
export { MessageOrigin } from "./schema/Origin.js"
export { type ConversationInput, Pause } from "./schema/Pause.js"
export type { Prompt, PromptAttachment, PromptParts } from "./schema/Prompt.js"
export { Question, QuestionAnswer, QuestionOutcome, type SettleResult } from "./schema/Question.js"
export { MessageReceipt, MessageReceiptPart } from "./schema/Receipt.js"
export type { PersonsIds, Route } from "./schema/Route.js"
export type { EnqueueOptions, SendOptions, WaitOptions } from "./schema/SendOptions.js"
export type { PastSession, SessionInfo } from "./schema/SessionInfo.js"
export {
  type Commit,
  Conflict,
  type Count,
  type EntryKey,
  type EntryRow,
  fenced,
  follows,
  type Lease,
  type ListFilter,
  locked,
  type Page,
  type PutRecord,
  prefixEnd,
  type Row,
  type RowHead,
  type SetEntry,
  type Stage,
  type Table,
  type Write
} from "./schema/Store.js"
export type { Reminder } from "./schema/scheduling/Reminder.js"
export { type ReminderInput, ReminderRefused } from "./schema/scheduling/ReminderRequest.js"
export type { ScheduleInput } from "./schema/scheduling/Schedule.js"
export { Usage } from "./schema/Usage.js"
export type { WordKey, Words } from "./schema/Words.js"
export { Access, type AccessRequest, type AccessService } from "./services/Access.js"
export {
  Agent,
  type AgentService,
  type Attaching,
  type KeptTurns,
  type SessionRef,
  type SessionRequest
} from "./services/Agent.js"
export { ChannelIdentity, type ChannelIdentityService } from "./services/ChannelIdentity.js"
export {
  type AddChannelOptions,
  type ChannelInfo,
  type ChannelSet,
  type ChannelSpec,
  Channels,
  type ChannelsService,
  type RemoveChannelOptions
} from "./services/Channels.js"
export type { ChatCommand } from "./services/Commands.js"
export { Conversations, type ConversationsService } from "./services/Conversations.js"
export { Http, type HttpRequest, type HttpResponse, type HttpService } from "./services/Http.js"
export type { InboundFilter, OutboundFilter } from "./services/internal/host/Filters.js"
export type { LiveMessage, LiveOptions } from "./services/internal/live/Open.js"
export type { AnswerOptions } from "./services/internal/questions/QuestionActions.js"
export type { QueueReader } from "./services/internal/queue/Queue.js"
export type { AcceptResult, IncomingMessage } from "./services/internal/receive/Accept.js"
export type { MessageReceiveContext, MessageRoute, MessageSession } from "./services/internal/receive/ReceiveContext.js"
export type { MessageSendContext } from "./services/internal/send/SendContext.js"
export { Lifecycle, type LifecycleService, type Listener } from "./services/Lifecycle.js"
export type { LimitValues } from "./services/Limits.js"
export { Live, type LiveService } from "./services/Live.js"
export { Ownership, type OwnershipService } from "./services/Ownership.js"
export type { PromiseTurn } from "./services/PromiseTurn.js"
export { Receive, type ReceiveService, type Trigger } from "./services/Receive.js"
export { Routes, type RoutesService } from "./services/Routes.js"
export { Send, type SendService } from "./services/Send.js"
export { Sessions, type SessionsService } from "./services/Sessions.js"
export { Agents, Commands, Limits, Secrets } from "./services/Settings.js"
export { State, type StateService } from "./services/State.js"
export { type CompleteStore, type HostDatabase, Store, type StoreService } from "./services/Store.js"
export { Transcriber, type TranscriberService } from "./services/Transcriber.js"
export {
  type AgentEvent,
  type Emit,
  type PermissionRequest,
  type QuestionRequest,
  type ReactOptions,
  type StepOptions,
  Turn,
  type TurnService
} from "./services/Turn.js"
