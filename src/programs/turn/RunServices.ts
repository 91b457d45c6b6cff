import type { InboxRecord } from "../../schema/Inbox.js"
import type { AgentService } from "../../services/Agent.js"
import type { ChannelIdentityService } from "../../services/ChannelIdentity.js"
import type { Answer, AnswerOptions } from "../../services/internal/live/Answer.js"
import type { ApprovalRefusal } from "../../services/internal/questions/Approvers.js"
import type { Settle } from "../../services/internal/questions/Settle.js"
import type { AcceptorService } from "../../services/internal/receive/Accept.js"
import type { InboxService } from "../../services/internal/receive/Inbox.js"
import type { TimersService } from "../../services/internal/runtime/Timers.js"
import type { Composer } from "../../services/internal/send/Composer.js"
import type { OutboxService } from "../../services/internal/send/Outbox.js"
import type { LimitValues } from "../../services/Limits.js"
import type { LiveService } from "../../services/Live.js"
import type { SendService } from "../../services/Send.js"
import type { StateService } from "../../services/State.js"
import type { TranscriberService } from "../../services/Transcriber.js"
import type { WithFiles } from "./prompt/Attachments.js"
import type { BeginEvents } from "./TurnEvents.js"

/** What every run works with. The inbox's worker makes it once. */
export interface RunServices {
  readonly state: StateService
  readonly inbox: InboxService
  readonly outbox: OutboxService
  readonly composer: Composer
  readonly timers: TimersService
  readonly limits: LimitValues
  readonly agentOf: (record: InboxRecord) => AgentService
  readonly agentNameOf: (record: InboxRecord) => string
  readonly send: SendService
  readonly live: LiveService
  readonly identities: ChannelIdentityService
  readonly newAnswer: (options: AnswerOptions) => Answer
  readonly beginEvents: BeginEvents
  /** Passes what a turn fetches or transcribes through the host's inbound filters. */
  readonly filter: AcceptorService["filter"]
  readonly withFiles: WithFiles
  readonly transcriber: TranscriberService
  readonly settle: Settle
  readonly approvalRefusal: ApprovalRefusal
}
