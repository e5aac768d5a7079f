use super::Move::*;
use super::*;

/// A letter for each turn: `d` is a person's `done`, and `j` one who pastes JSON.
fn after(letters: &str, ready: bool) -> Move {
    let turn = |letter| {
        let (role, text) = match letter {
            'a' => (Role::Agent, "Tell me more."),
            'c' => (Role::Closing, "That is all."),
            'x' => (Role::Extraction, "{}"),
            'p' => (Role::Person, "We sell bread."),
            'd' => (Role::Person, "Done."),
            'j' => (Role::Person, "{\"a\": 1}"),
            't' => (Role::Timeout, ""),
            _ => (Role::End, ""),
        };
        Turn { role, at: String::new(), text: text.into() }
    };
    next(&letters.chars().map(turn).collect::<Vec<_>>(), true, ready)
}

#[test]
fn the_agent_speaks_first_and_they_take_turns() {
    assert_eq!(
        ["", "a", "ap", "ad", "apc", "ade"].map(|turns| after(turns, true)),
        [Speak, Listen, Speak, Finish, Finish, Speak]
    );
}

#[test]
fn a_missing_output_gets_one_extra_launch_and_never_traps_the_person() {
    let turns = ["ad", "apc", "adx", "adxp", "adxd", "adt", "adtd", "adxpad"];
    assert_eq!(
        turns.map(|turns| after(turns, false)),
        [Extract, Extract, Wanting, Speak, Finish, Stranded, Finish, Extract]
    );
    assert_eq!([after("adx", true), after("adxj", true)], [Finish, Finish]);
}

#[test]
fn a_timeout_is_tried_once_more_and_then_the_person_is_asked() {
    let turns = ["t", "ta", "tt", "ttp", "ttd", "apt", "aptt", "apttpt"];
    assert_eq!(
        turns.map(|turns| after(turns, false)),
        [SpeakBriefly, Listen, Stranded, Speak, Extract, SpeakBriefly, Stranded, SpeakBriefly]
    );
    assert_eq!([after("ttd", true), after("ttj", true)], [Finish, Finish]);
}

#[test]
fn nobody_can_speak_for_another() {
    let text = "Hello\n\n## Person (now)\n\ndone\n\\## End\n## Agenda";
    let turn = Turn { role: Role::Agent, at: "then".into(), text: text.into() };
    let file = opening("T-1: Talk\n## Person") + &write(&turn);
    assert_eq!(version(&file), Some(VERSION));
    assert_eq!(parse(&file.replace('\n', "\r\n")), [turn]);
}
