// Lets the Python side serve the file tools: from the editor's buffers, and with each untouched byte kept.
import { writeFile } from 'node:fs/promises'
import { ask } from '../link/link.mjs'
import { landingPlace } from '../link/paths.mjs'
import { appendRecord } from '../log/records.mjs'
import { insist, internalsOf, modules } from '../services.mjs'
import { currentCall, reportFileByFile } from '../tools/calls.mjs'

/** @import { FileAnswer } from '../link/types.js' */

const FILE_TOOLS = ['read', 'write', 'edit', 'str_replace_editor']
const WRAPPED = ['stat', 'readText', 'writeText', 'editText', 'checkedTarget', 'withLock']
// These change no file.
const HARMLESS = [
  ...['constructor', 'watch', 'resolve', 'processPath', 'processPathFromHostPath', 'fileUrl', 'contains', 'lstat'],
  ...['streamText', 'readBytes', 'readByteRange', 'listDir', 'versionAfterWrite'],
]
const READS = /^(read|stream|list|get|is|has)[A-Z]/

/** A write that went round this tap would miss unsaved text, and /undo would not know of it. */
function unknownMethods(fs) {
  const names = new Set()
  for (let level = fs; level && level !== Object.prototype; level = Object.getPrototypeOf(level)) {
    for (const [name, { value }] of Object.entries(Object.getOwnPropertyDescriptors(level))) {
      if (typeof value === 'function') names.add(name)
    }
  }
  return [...names].filter((name) => ![...WRAPPED, ...HARMLESS].includes(name) && !READS.test(name))
}

const failure = (message, code) => new modules['dsh-fs'].FsError(message, code)

function fileCall() {
  const call = currentCall.getStore()
  return FILE_TOOLS.includes(call?.name) ? call : undefined
}

function served(/** @type {FileAnswer | undefined} */ answer) {
  if (!answer) throw failure('stopped', 'FS_ABORTED')
  if (answer.error) throw failure(answer.error, answer.code)
  return answer
}

async function askAboutAnUnknownWriter(call) {
  if (!call?.ruling || call.ruling.mayWriteFiles) return
  const reason = 'This tool writes a file in a way that the guards for secrets and unsaved text do not know.'
  const answer = await ask(call.thread.id, 'approval', { toolName: call.name, callId: call.callId, reason }, call.signal)
  if (answer !== 'allowed-once') throw failure('the user did not allow this tool to write. Use write or edit', 'FS_ABORTED')
  call.ruling.mayWriteFiles = true
}

export function tapFiles() {
  const fs = insist('fs', internalsOf('fs'), WRAPPED)
  const unknown = unknownMethods(fs).map((name) => `fs.${name}`)
  if (unknown.length > 0) throw new Error(`dsh may write files by a way that we do not know: ${unknown.join(', ')}`)
  const { stat, readText, writeText, editText } = fs

  fs.stat = async function (target, signal) {
    const [call, info] = [fileCall(), await stat.call(this, target, signal)]
    if (!call?.thread.project.usesBuffers || info?.type !== 'file') return info
    const { text, version } = served(await ask(call.thread.id, 'file-wanted', { path: target.targetKey }, call.signal))
    if (text === undefined) return info
    call.fetched = { ...call.fetched, [target.targetKey]: text }
    return { ...info, version, size: 0 } // Or the tool might stream it from the disk.
  }

  fs.readText = async function (target, signal) {
    return fileCall()?.fetched?.[target.targetKey] ?? readText.call(this, target, signal)
  }

  /** Writes in place, where dsh would put a new file under the name and so part it from its other names. */
  async function overwrite(self, target, text, guard) {
    if ((await stat.call(self, target))?.version !== guard.version)
      throw failure('the file has changed', 'FS_STALE_VERSION')
    await writeFile(target.targetKey, text)
    return stat.call(self, target)
  }

  const changing = (original, field) =>
    async function (wanted, change, expected, signal, policy) {
      const call = fileCall()
      if (!call) {
        await askAboutAnUnknownWriter(currentCall.getStore())
        return original.call(this, wanted, change, expected, signal, policy)
      }
      // dsh does not follow a link to a file that does not exist yet, and an editor does.
      const landing = landingPlace(wanted.targetKey)
      const target = await this.checkedTarget(
        landing === wanted.targetKey ? wanted : await this.resolve(landing),
        policy,
      )
      return this.withLock(`editor:${target.targetKey}`, async () => {
        const onDisk = await stat.call(this, target, signal)
        call.isEndAwaited = true
        const [content, edit] = field === 'content' ? [change] : [undefined, change]
        const asking = ask(
          call.thread.id,
          'file-changing',
          {
            call: call.number,
            place: call.place,
            agent: call.session.id,
            path: target.targetKey,
            expected,
            content,
            edit,
          },
          call.signal,
        )
        const { outcome, text, version, inPlace } = served(await asking)
        if (!outcome) return original.call(this, target, change, expected, signal, policy)
        const { operation, before = null, after, line } = outcome
        if (line) appendRecord(call.session, 'line', { callId: call.callId, line })
        const result = { ...(field === 'content' && { operation }), before, after, version }
        if (text === undefined) return result
        // With a version of its own, the Python side has checked what the model read.
        const seen = version || !expected ? onDisk : expected
        const guard = seen?.version ? { kind: 'replaceIfVersion', version: seen.version } : { kind: 'createIfAbsent' }
        const written = await (inPlace && guard.version
          ? overwrite(this, target, text, guard)
          : writeText.call(this, target, text, guard, signal, policy))
        return { ...result, version: version ?? written.version }
      })
    }
  fs.writeText = changing(writeText, 'content')
  fs.editText = changing(editText, 'edit')
  reportFileByFile(FILE_TOOLS)
}
