// What `doctor` asks without a thread.
import { service } from '../services.mjs'
import { describe } from './errors.mjs'

/**
 * Why a shell command fails in the sandbox here, or nothing.
 * @type {import('./types.js').AsyncMethod<'sandboxFault'>}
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

export const methods = { sandboxFault, commandNames }
