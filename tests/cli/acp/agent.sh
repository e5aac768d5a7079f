# shellcheck shell=sh
# A small agent that speaks the Agent Client Protocol. A test redefines the functions that it cares
# about, and then calls `serve`. All that ralph sends is noted in $OUT/sent.

send() { printf '{"jsonrpc":"2.0",%s}\n' "$1"; }
answer() { send "\"id\":$id,\"result\":$1"; }
refuse() { send "\"id\":$id,\"error\":$1"; }
update() { send "\"method\":\"session/update\",\"params\":{\"sessionId\":\"${2:-s1}\",\"update\":{$1}}"; }
say() { update "\"sessionUpdate\":\"agent_message_chunk\",\"content\":{\"type\":\"text\",\"text\":\"$1\"}" "$2"; }
call() { update "\"sessionUpdate\":\"tool_call\",\"toolCallId\":\"c1\",\"status\":\"in_progress\",\"title\":\"$1\""; }
stop() { answer "{\"stopReason\":\"${1:-end_turn}\"}"; }
finish() { say '<promise>DONE</promise>' && stop end_turn; }
hear() { read -r line && printf '%s\n' "$line" >>"$OUT/sent"; }

# Asks about a tool call with these fields, and succeeds if it is allowed.
ask() {
    options='[{"optionId":"always","name":"A","kind":"allow_always"},{"optionId":"yes","name":"Y","kind":"allow_once"},'
    options=$options'{"optionId":"no","name":"N","kind":"reject_once"}]'
    asked=$((${asked:-0} + 1))
    about="\"sessionId\":\"s1\",\"options\":$options,\"toolCall\":{\"toolCallId\":\"a$asked\",$1}"
    send "\"id\":\"p\",\"method\":\"session/request_permission\",\"params\":{$about}"
    hear
    case $line in *'"optionId":"yes"'*) ;; *) false ;; esac
}

greet() { answer '{"protocolVersion":1,"agentCapabilities":{"loadSession":true}}'; }
open() { answer '{"sessionId":"s1"}'; }
load() { answer null; }
configure() { answer '{}'; }
turn() { finish; }

serve() {
    while hear; do
        id=${line#*'"id":'}
        id=${id%%,*}
        case $line in
        *'"method":"initialize"'*) greet ;;
        *'"method":"session/new"'*) open ;;
        *'"method":"session/load"'*) load ;;
        *'"method":"session/set_'*) configure ;;
        *'"method":"session/prompt"'*) turn ;;
        esac
    done
}
