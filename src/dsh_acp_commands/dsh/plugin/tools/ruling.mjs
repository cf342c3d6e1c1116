// Has the Python side rule on each call before it runs.
import { realpathSync, statSync } from 'node:fs'
import { homedir } from 'node:os'
import { isAbsolute, resolve, sep } from 'node:path'
import { attempt } from '../link/errors.mjs'
import { ask } from '../link/link.mjs'
import { landingPlace } from '../link/paths.mjs'
import { threadServedBy } from '../live/threads.mjs'
import { on, rows, service } from '../services.mjs'
import { placeholdersIn } from '../thread/secrets.mjs'
import { cwdOf, isPlanning, levelOf } from '../thread/state.mjs'
import { currentCall, openCall } from './calls.mjs'

/** @import { Ruling } from '../link/types.js' */
/** @import { Call } from '../live/threads.mjs' */

const GIVEN_BY_THE_USER = /^user$|attached|instructions|imports|skill/

const text = (value) => (typeof value === 'string' ? value : undefined)

/** Where a call would really run. If the working folder has gone, dsh falls back to the project's. */
function realFolder(/** @type {Call} */ { session, input }, cwd = cwdOf(session)) {
  const base = attempt(() => statSync(cwd).isDirectory()) ? cwd : session.header.cwd
  const workdir = text(input?.workdir) ?? ''
  const folder = isAbsolute(workdir) ? workdir : `${base}${sep}${workdir}`
  return attempt(() => realpathSync.native(folder)) ?? ''
}

let canNarrowOneCall = false
/** @type {(level: string) => string | undefined} The name of the sandbox that this system gives. */
export let runnerFor = () => undefined

/** A persistent shell keeps the sandbox that it was started with. */
export function allowReadOnlyCalls(/** @type {typeof runnerFor} */ findRunner) {
  runnerFor = findRunner
  canNarrowOneCall = !rows().some(({ name, entry }) => entry.fiber && /dsh-tool-\w+-persistent$/.test(name))
}

function realPath(/** @type {Call} */ { input }, cwd) {
  const named = text(input?.file_path) ?? text(input?.path)
  return named && landingPlace(resolve(cwd, named.replace(/^~(?=[\\/])/, homedir)))
}

/** Returns the address if it has a query, and the model has not been given that query. */
function ifComposed(/** @type {Call} */ { thread, session }, /** @type {string | undefined} */ url) {
  const query = url?.match(/\?[^#]+/)?.[0]
  if (!query) return undefined
  const spellings = [query, query.replaceAll('&', '&amp;'), attempt(() => decodeURI(query)) ?? query]
  const holdsIt = ({ data }) => spellings.some((each) => JSON.stringify(data).includes(JSON.stringify(each).slice(1, -1)))
  const isResult = ({ type, data }) => type === 'tool/result' && !data.message.isError
  const isUsers = ({ type, data }) =>
    type === 'command/run' || (type === 'user/message' && GIVEN_BY_THE_USER.test(data.source.kind))
  const given = [...thread.agent.session.snapshotEvents().filter(isUsers), ...session.snapshotEvents().filter(isResult)]
  return given.some(holdsIt) ? undefined : url
}

/** Answers dsh's question about the running call's wider access with the ruling, once, and in the same folder alone. */
export function takeEscalation({ callId }) {
  const call = currentCall.getStore()
  const decision = call?.callId === callId ? call.ruling?.escalation : undefined
  if (!decision) return undefined
  call.ruling = { ...call.ruling, escalation: undefined }
  return realFolder(call) === call.folder ? decision : 'rejected'
}

/** @type {(call: Call) => Promise<Ruling | undefined>} */
async function rulingOn(call) {
  const { thread, session, number, name, input, callId, signal } = call
  const cwd = cwdOf(session)
  const [folder, level, wantedLevel] = [realFolder(call, cwd), levelOf(session), text(input?.sandbox_permissions)]
  const ruling = await ask(
    thread.id,
    'call-proposed',
    {
      call: number,
      agent: session.id,
      callId,
      name,
      command: text(input?.command) ?? (name.startsWith('terminal_') ? text(input?.text) : undefined),
      path: (call.path = realPath(call, cwd)),
      placeholders: placeholdersIn(input),
      composedUrl: name === 'web_fetch' ? ifComposed(call, text(input?.url)) : undefined,
      provider: thread.model.ofLastTurn?.provider,
      isPlanning: isPlanning(thread.agent),
      canBeReadOnly: canNarrowOneCall,
      runner: name === 'bash' && level !== 'danger-full-access' ? runnerFor(level) : undefined,
      folder,
      level,
      wantedLevel,
      justification: text(input?.justification),
      mayEscalate: Boolean(wantedLevel) && service('approval')?.effectivePolicy(session) === 'ask',
      goalAction: name === 'update_goal' ? text(input?.action) : undefined,
    },
    signal,
  )
  const isWidened = ruling?.escalation === 'allowed-once'
  const ruled = ruling?.liftsSandbox ? 'danger-full-access' : ruling?.onlyReads ? 'read-only' : level
  Object.assign(call, { folder, ruling, level: isWidened ? wantedLevel : ruled })
  // An answer holds for the folder that it was given for, and that can go while the user thinks.
  return (isWidened || ruling?.liftsSandbox) && realFolder(call) !== folder ? rulingOn(call) : ruling
}

export function watch() {
  on('tools/pre-execute', async (execution, next) => {
    const [decision, thread] = [await next(), threadServedBy(execution.agent?.session)]
    if (!thread || decision.kind === 'deny') return decision
    const ruling = await rulingOn(openCall(thread, execution))
    // dsh ends a call that has been stopped by itself. Any other that got no ruling must not run.
    if (!ruling && !execution.signal.aborted) return { kind: 'deny', reason: 'The editor could not judge this call.' }
    return ruling?.denial ? { kind: 'deny', reason: ruling.denial } : decision
  })
}
