// What we ourselves write into a thread's log. dsh keeps these and ignores them; docs/formats.md has the format.
import { modules } from '../services.mjs'

const PREFIX = 'plugin:dsh-acp-commands/'
const VERSION = 1

/**
 * @typedef {'undo' | 'redo' | 'folder' | 'focus' | 'line' | 'stop' | 'typed' | 'budget' | 'check' | 'check-end' | 'goal'
 *   | 'goal-spent' | 'goal-stopped' | 'jobs-lost' | 'early-notice' | 'note' | 'other-folders' | 'spent' | 'streamed'
 *   | 'verdict-dropped' | 'goal-start' | 'goal-run' | 'goal-report' | 'need' | 'unshown' | 'origin'} RecordName
 */

export function appendRecord(session, /** @type {RecordName} */ name, data) {
  // dsh's log takes no undefined value.
  modules['dsh-session'].appendPluginRecord(
    session,
    PREFIX + name,
    JSON.parse(JSON.stringify({ version: VERSION, ...data })),
  )
}

/** The event's data, if it is a record of this name. */
export function recordIn(event, /** @type {RecordName} */ name) {
  const data = event.type === PREFIX + name ? modules['dsh-session'].pluginRecordOf(event)?.data : undefined
  return data?.version === VERSION ? data : undefined
}

/** The data of the latest record of this name. */
export const lastRecord = (events, /** @type {RecordName} */ name) =>
  events.findLast((event) => recordIn(event, name))?.data
