// Lets the Python side serve the file tools: from the editor's buffers, and with each untouched byte kept.
import { writeFile } from 'node:fs/promises'
import { currentCall, tappedTools } from '../tools/calls.mjs'
import { ask } from '../link/link.mjs'
import { appendRecord } from '../log/records.mjs'
import { insist, internalsOf, modules } from '../services.mjs'

const FILE_TOOLS = ['read', 'write', 'edit', 'str_replace_editor']

const failure = (message, code) => new modules['dsh-fs'].FsError(message, code)

function fileCall() {
  const call = currentCall.getStore()
  return FILE_TOOLS.includes(call?.name) ? call : undefined
}

async function put(
  /** @type {import('../tools/calls.mjs').Call} */ call,
  /** @type {import('../link/link.mjs').FeedEvent} */ event,
) {
  const answer = await ask(call.thread.id, event, call.signal)
  if (!answer) throw failure('stopped', 'FS_ABORTED')
  if (answer.error) throw failure(answer.error, answer.code)
  return answer
}

export function tapFiles() {
  const fs = insist('fs', internalsOf('fs'), ['stat', 'readText', 'writeText', 'editText', 'checkedTarget', 'withLock'])
  const { stat, readText, writeText, editText } = fs

  fs.stat = async function (target, signal) {
    const [call, info] = [fileCall(), await stat.call(this, target, signal)]
    if (!call?.thread.usesBuffers || info?.type !== 'file') return info
    const { text, version } = await put(call, { type: 'file-wanted', path: target.targetKey })
    if (text === undefined) return info
    call.texts.set(target.targetKey, text)
    return { ...info, version, size: 0 } // Or the tool might stream it from the disk.
  }

  fs.readText = async function (target, signal) {
    return fileCall()?.texts.get(target.targetKey) ?? readText.call(this, target, signal)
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
      if (!call) return original.call(this, wanted, change, expected, signal, policy)
      const target = await this.checkedTarget(wanted, policy)
      return this.withLock(`editor:${target.targetKey}`, async () => {
        const onDisk = await stat.call(this, target, signal)
        call.watched = true
        const about = { path: target.targetKey, expected, [field]: change, ...call.identity }
        const { outcome, text, version, inPlace } = await put(call, { type: 'file-changing', ...about })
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
  for (const name of FILE_TOOLS) tappedTools.add(name)
}
