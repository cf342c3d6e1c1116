// What `doctor` asks without a thread.
import { describe } from '../link/errors.mjs'
import { service } from '../services.mjs'
import { runnerFor } from '../tools/ruling.mjs'

/** @import { AsyncMethod } from '../link/types.js' */

/**
 * Why a shell command fails in the sandbox here, or nothing.
 * @type {AsyncMethod<'sandboxFault'>}
 */
async function sandboxFault({ folder }) {
  try {
    const sandboxPolicy = { mode: 'workspace-write', workspaceRoot: folder }
    const spec = service('shell').resolve({ command: 'echo ok > written', workdir: folder, sandboxPolicy })
    const { exitCode, stderr } = await (await service('shell').execute(spec)).result()
    if (exitCode !== 0) return stderr?.text?.trim() || `a command ended with status ${exitCode}`
  } catch (error) {
    return describe(error)
  }
}

const commandNames = () =>
  service('commands')
    .list()
    .map(({ name }) => name)

const sandboxRunner = () => runnerFor('workspace-write')

export const methods = { sandboxRunner, sandboxFault, commandNames }
