// Starts `vinv lsp`. Every feature is the server's.
const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;
let turn = Promise.resolve();

async function stop() {
  const running = client;
  client = undefined;
  if (running?.isRunning()) await running.dispose();
}

async function start() {
  const settings = vscode.workspace.getConfiguration("vinv");
  const server = { command: settings.get("path"), args: ["lsp", ...settings.get("arguments")] };
  const documentSelector = [{ scheme: "file", language: "python" }];
  client = new LanguageClient("vinv", "vinv", server, { documentSelector });
  try {
    await client.start();
  } catch {
    offerSettings(server.command);
  }
}

async function offerSettings(command) {
  const problem = `Cannot start \`${command} lsp\`. Set vinv.path to what \`which vinv\` prints.`;
  if (await vscode.window.showErrorMessage(problem, "Open settings")) {
    await vscode.commands.executeCommand("workbench.action.openSettings", "vinv.path");
  }
}

// In turn, so that settings which change as they are typed never leave two servers running.
function restart() {
  turn = turn.then(stop).then(start, start);
  return turn;
}

function activate(context) {
  context.subscriptions.push(
    vscode.commands.registerCommand("vinv.restart", restart),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("vinv")) restart();
    }),
  );
  return restart();
}

module.exports = { activate, deactivate: () => turn.then(stop) };
