import * as Schema from "effect/Schema"
import { BaseUrl, withDefault } from "../../../channel-message.js"

/** The settings of a Slack channel, however it gets its token. */
export const commonFields = {
  /** Answers a channel's top-level message in a thread under it. */
  replyInThread: withDefault(Schema.Boolean, true),
  apiRoot: withDefault(BaseUrl, "https://slack.com/api")
}

export const about = {
  title: "Slack",
  example: { botToken: "$SLACK_BOT_TOKEN", appToken: "$SLACK_APP_TOKEN" },
  testedAgainst: "a strict fake, which Slack's own clients also drive, and Vercel's Slack emulator"
}
