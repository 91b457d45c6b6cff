// What both hosts of many bots share: the agent's answer, and the requests that the benchmark makes of them.

/** An answer in twenty chunks, which ends with the question. */
export const chunksOf = (text) => [...Array.from({ length: 19 }, (_, index) => `Step ${index} is done. `), text]

/** Each request adds the bots with these tokens, one at a time. Its reply says what the process has used so far. */
export const obey = (addBot) => {
  process.on("message", async ({ tokens = [], weigh }) => {
    for (const token of tokens) await addBot(token)
    if (weigh) gc()
    const { user, system } = process.cpuUsage()
    const { rss, heapUsed, external } = process.memoryUsage()
    process.send({ cpuMs: (user + system) / 1000, rssKb: rss / 1024, heapKb: (heapUsed + external) / 1024 })
  })
  process.send("ready")
}
