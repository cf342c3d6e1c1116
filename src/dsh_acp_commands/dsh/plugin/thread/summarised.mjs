// Finds what the model still needs of all that a summary has replaced: its skills, and its to-do list.
import { attempt } from '../link/errors.mjs'
import { onThreadLogged } from '../live/threads.mjs'
import { textOf } from '../log/messages.mjs'

/** @import { LoadedSkill, Summarised } from '../link/types.js' */
/** @import { Thread } from '../live/threads.mjs' */
/** @import { Logged } from '../services.mjs' */

const MOST_SKILLS = 3

function follow(/** @type {Thread} */ { model }, /** @type {Logged} */ { type }) {
  if (type === 'compaction/summary' || type === 'step/start') model.hasNewSummary = type === 'compaction/summary'
}

export const recallSummary = (thread, /** @type {Logged[]} */ events) => events.forEach((each) => follow(thread, each))

export const watch = () => onThreadLogged(follow)

/** @type {(events: Logged[], seq: number) => LoadedSkill[]} */
function skillsLoadedAt(events, seq) {
  const { type, data } = events[seq]
  if (type === 'user/message' && data.source.kind === 'skill-invocation')
    return [{ name: data.source.name, text: textOf(data.content) }]
  const calls = type === 'assistant/message' ? data.message.content.filter(({ name }) => name === 'skill') : []
  return calls.flatMap(({ id, arguments: input }) => {
    const isResult = (each) => each.seq > seq && each.type === 'tool/result' && each.data.message.toolCallId === id
    const [result, name] = [events.find(isResult)?.data.message, attempt(() => JSON.parse(input).name)]
    return result && !result.isError && name ? { name, text: textOf(result.content) } : []
  })
}

/** @type {(thread: Thread) => Summarised | undefined} */
export function lostToSummary({ agent, model }) {
  if (!model.hasNewSummary) return undefined
  const events = agent.session.snapshotEvents()
  const replaced = events.flatMap(({ type, data }) => (type === 'compaction/summary' ? data.shadowedSeqs : []))
  const skills = replaced.sort((one, other) => other - one).flatMap((seq) => skillsLoadedAt(events, seq))
  const latest = skills.filter(({ name }, index) => skills.findIndex((each) => each.name === name) === index)
  const todos = events.findLast(({ type }) => type === 'todo/write')?.data.todos ?? []
  return { skills: latest.slice(0, MOST_SKILLS), todos }
}
