// Loaded by OpenCode's terminal interface, which knows what its server's events do not: which
// conversation is on screen, and whether a dialog covers it. opencode.py reads what this writes.
import { appendFileSync, existsSync, mkdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs"
import { dirname } from "node:path"

const POLL_MS = 100
// Under --auto a permission is asked for and given at once, with nobody waited for.
const ASKED_MS = 150
const LOAD_MS = 10_000
// Only a journal that nobody reads gets this large.
const JOURNAL_BYTES = 4 * 1024 * 1024
const PRIVATE = { mode: 0o600 }

async function tui(api, { records, name, resumes, mailOnly }) {
  const { THURBOX_SESSION, THURBOX_LAUNCH, THURBOX_JOURNAL } = process.env
  if (!THURBOX_JOURNAL) return
  const { session: sessions, part: partsOf } = api.state
  const startedAt = Date.now()
  const prompts = new Set()
  const asked = new Map()
  const active = new Set()
  let current, routed, failure, shown, boundAt, prompted, recorded
  let inTurn = false
  let blocked = false

  function report(edge, detail = "-") {
    const words = [THURBOX_SESSION, THURBOX_LAUNCH, "opencode", edge, current ?? "-", detail]
    if (existsSync(THURBOX_JOURNAL) && statSync(THURBOX_JOURNAL).size > JOURNAL_BYTES)
      renameSync(THURBOX_JOURNAL, `${THURBOX_JOURNAL}.old`)
    appendFileSync(THURBOX_JOURNAL, `\n${words.join(" ")}\n`, PRIVATE)
  }

  function record(turn, ending = "json") {
    const path = `${records}/${current}.${ending}`
    mkdirSync(records, { recursive: true, mode: 0o700 })
    writeFileSync(`${path}.draft`, JSON.stringify(turn), PRIVATE)
    renameSync(`${path}.draft`, path)
  }

  // One line for each answer, a subagent's too, which usage.py reads.
  function count({ id, sessionID, providerID, modelID, time, tokens, cost }) {
    const root = rootOf(sessionID)
    const contextSize = api.state.provider.find((one) => one.id === providerID)?.models[modelID]?.limit?.context
    const line = { id, model: modelID, at: time.completed, tokens, cost, contextSize, subagent: root !== sessionID }
    mkdirSync(records, { recursive: true, mode: 0o700 })
    appendFileSync(`${records}/${root}.usage.jsonl`, `${JSON.stringify(line)}\n`, PRIVATE)
  }

  // What resting.py needs: the last prompt's choices, as the input box would name them.
  function recordRest() {
    const { agent, model } = sessions.messages(current).findLast(({ role }) => role === "user") ?? {}
    if (model) {
      const provider = api.state.provider.find((one) => one.id === model.providerID)
      const names = `${provider?.models[model.modelID]?.name} ${provider?.name}`
      const label = model.variant && model.variant !== "default" ? `${names} · ${model.variant}` : names
      prompted = { agent, model: `${model.providerID}/${model.modelID}`, label }
    }
    const rest = { ...prompted, othersBusy: [...active].some((id) => id !== current && isBusy(id)) }
    if (!prompted || JSON.stringify(rest) === recorded) return
    recorded = JSON.stringify(rest)
    record(rest, "rest.json")
  }

  function rootOf(id) {
    const parent = sessions.get(id)?.parentID
    return parent ? rootOf(parent) : id
  }

  function rename(title) {
    api.client.session.update({ sessionID: current, title }).catch(() => {})
  }

  function bind(id) {
    if (id === current) return
    current = id
    boundAt = Date.now()
    prompted = recorded = undefined
    inTurn = false
    report("start")
    if (isBusy()) beginTurn()
  }

  function isBusy(id = current) {
    return (sessions.status(id)?.type ?? "idle") !== "idle"
  }

  function beginTurn() {
    inTurn = true
    failure = undefined
    record({})
    report("prompt")
  }

  function endTurn() {
    const messages = sessions.messages(current)
    const last = messages.at(-1)
    const error = failure ?? last?.error
    const failed = error && error.name !== "MessageAbortedError"
    // A refused tool leaves the model's last step waiting for that tool.
    const finished = !error && last?.finish && last.finish !== "tool-calls"
    const ending = failed ? "failed" : finished ? "done" : "interrupted"
    const used = messages.findLast((message) => message.tokens?.output)?.tokens
    const parts = last?.role === "assistant" ? partsOf(last.id) : []
    record({
      ending,
      error: failed ? (error.data?.message ?? error.name).split("\n")[0] : undefined,
      reply: parts.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n"),
      tokens: used && used.input + used.output + used.reasoning + used.cache.read + used.cache.write,
    })
    inTurn = false
    report(ending, failed ? error.name : undefined)
  }

  function show() {
    const { name: page, params } = api.route.current
    const id = page === "session" && sessions.get(params.sessionID) && rootOf(params.sessionID)
    if (id && id !== routed) bind(id)
    routed = id
    if (current) recordRest()

    const wanted = `${records}/${current}.name`
    if (existsSync(wanted)) {
      rename(readFileSync(wanted, "utf8"))
      rmSync(wanted)
    }

    // A request is dropped without an answer when its turn, or its subagent's, is interrupted.
    for (const [request, { by }] of asked) if (!isBusy(by)) answer({ requestID: request })
    const isWaitedFor = ({ at, by }) => rootOf(by) === current && Date.now() - at >= ASKED_MS
    const wasBlocked = blocked
    blocked = api.ui.dialog.open || [...asked.values()].some(isWaitedFor)
    // A resume shows the empty start page first, and gets its agent and model back with its messages.
    const isLoaded = id && (sessions.messages(id).length || Date.now() - boundAt >= LOAD_MS)
    const ready = api.state.ready && (isLoaded || (page !== "session" && (current || !resumes)))
    const state = blocked ? "blocked" : inTurn ? "working" : ready ? "idle" : "starting"
    const title = `OpenCode ${state} | ${sessions.get(current)?.title ?? ""}`.replace(/\p{Cc}/gu, " ")
    if (title !== shown) api.renderer.setTerminalTitle((shown = title))
    if (inTurn && blocked !== wasBlocked) report(blocked ? "blocked" : "working")
  }

  // The dialog shows only the start of a long command or edit, so thurbox reads it from here.
  function saveRequests() {
    const path = `${dirname(THURBOX_JOURNAL)}/sessions/${THURBOX_SESSION}/tool-calls`
    const lines = [...asked.values()].map(({ request }) => `${JSON.stringify(request)}\n`)
    if (!lines.length) return rmSync(path, { force: true })
    writeFileSync(`${path}.draft`, lines.join(""), PRIVATE)
    renameSync(`${path}.draft`, path)
  }

  function ask(request) {
    asked.set(request.id, { at: Date.now(), by: request.sessionID, request })
    saveRequests()
  }

  function answer({ requestID }) {
    if (asked.delete(requestID)) saveRequests()
  }

  const handlers = {
    // The interface turns to a new conversation only after it has sent the first prompt.
    "session.created": ({ info }) => {
      if (info.parentID) return
      bind(info.id)
      if (name) rename(name)
      name = undefined
    },
    "message.updated": ({ info }) => {
      if (info.tokens?.output && info.time.completed >= startedAt) count(info)
      if (info.sessionID !== current || prompts.has(info.id) || info.time.created < startedAt) return
      if (info.role === "user") {
        prompts.add(info.id)
        beginTurn()
      } else if (!info.time.completed) {
        failure = undefined // It went on, as after a context that had to be compacted.
      }
    },
    "session.error": ({ sessionID, error }) => {
      if (sessionID !== current) return
      failure = error
      if (inTurn && !isBusy()) endTurn()
    },
    "session.status": ({ sessionID, status }) => active[status.type === "idle" ? "delete" : "add"](sessionID),
    "session.idle": ({ sessionID }) => sessionID === current && inTurn && endTurn(),
    "permission.asked": (request) => {
      const command = JSON.stringify(request.metadata?.command ?? "")
      if (request.permission === "bash" && new RegExp(`^${mailOnly}$`).test(command)) {
        api.client.permission.reply({ requestID: request.id, reply: "once" }).catch(() => ask(request))
      } else ask(request)
    },
    "permission.replied": answer,
    "question.asked": ask,
    "question.replied": answer,
    "question.rejected": answer,
  }
  for (const [type, handle] of Object.entries(handlers)) {
    api.event.on(type, ({ properties }) => {
      handle(properties)
      show()
    })
  }
  const timer = setInterval(show, POLL_MS)
  api.lifecycle.onDispose(() => clearInterval(timer))
}

export default { id: "thurbox", tui }
