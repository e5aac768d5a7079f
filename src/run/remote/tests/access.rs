use crate::model::diagnostic::Result;
use crate::run::remote::server::Login;
use crate::run::remote::{Access, Server};

fn server(url: &str, access: Access, env: &[(&str, &str)]) -> Result<Server> {
    let variable = |name: &str| env.iter().find(|(short, _)| name == format!("RALPH_REMOTE_{short}"));
    Server::new(url, access, |name| variable(name).map(|(_, value)| value.to_string()))
}

fn plain(url: &str) -> Result<Server> {
    server(url, Access::default(), &[])
}

#[test]
fn only_loopback_goes_without_credentials_and_tls() {
    for url in [
        "nats://127.0.0.1:4222",
        "127.8.9.1",
        "nats://LOCALHOST",
        "nats://[::1]:1",
        " nats://[::ffff:127.0.0.1]/ ",
    ] {
        assert!(!plain(url).unwrap().needs_tls, "{url}");
    }
    for host in
        ["example.test", "0.0.0.0", "192.0.2.1", "localhost.example.test", "127.0.0.1.example.test", "[::]"]
    {
        assert!(plain(host).err().unwrap().message.contains("needs credentials and TLS"), "{host}");
        assert!(plain(&format!("nats://localhost:secret@{host}")).unwrap().needs_tls, "{host}");
        assert!(!server(host, Access { insecure: true, ..Access::default() }, &[]).unwrap().needs_tls);
    }
    let insecure = Access { insecure: true, ..Access::default() };
    assert!(server("tls://example.test", insecure, &[]).unwrap().needs_tls);
}

#[test]
fn a_server_that_lets_anyone_in_is_refused_off_loopback_and_pointed_out_on_it() {
    let far = plain("tls://token@example.test").unwrap();
    assert!(far.vet(false, "0.0.0.0").is_err());
    assert_eq!(far.vet(true, "0.0.0.0"), Ok(None));
    let near = plain("localhost").unwrap();
    assert_eq!(near.vet(false, "127.0.0.1"), Ok(None));
    assert!(near.vet(false, "0.0.0.0").unwrap().unwrap().contains("-a 127.0.0.1"));
}

#[test]
fn credentials_come_from_a_file_the_url_or_the_environment_and_are_never_shown() {
    let login = |url, env| server(url, Access::default(), env).map(|server| server.login);
    let password =
        |user: &str, password: &str| Ok(Login::Password { user: user.into(), password: password.into() });
    assert_eq!(login("nats://me:p%40ss@localhost", &[("PASSWORD", "other")]), password("me", "p@ss"));
    assert_eq!(login("nats://me@localhost", &[("PASSWORD", "pass")]), password("me", "pass"));
    assert_eq!(login("localhost", &[("USER", "me"), ("PASSWORD", "pass")]), password("me", "pass"));
    assert_eq!(login("nats://t0ken@localhost", &[]), Ok(Login::Token("t0ken".into())));
    assert_eq!(login("localhost", &[("TOKEN", "t0ken"), ("USER", "")]), Ok(Login::Token("t0ken".into())));
    assert!(
        login("localhost", &[("USER", "me")]).is_err()
            && login("localhost", &[("PASSWORD", "pass")]).is_err()
    );
    let file = Access { creds: Some("me.creds".into()), ..Access::default() };
    assert_eq!(server("nats://a:b@localhost", file, &[]).unwrap().login, Login::File("me.creds".into()));

    assert_eq!(
        plain("tls://me:secret@[::1]").unwrap().worker_command(),
        "ralph worker --remote tls://[::1]:4222"
    );
    for url in [
        "",
        "http://me:secret@localhost",
        "ws://localhost",
        "nats://me:sec/ret@localhost",
        "nats://me:12/secret@h",
    ] {
        let problem = plain(url).err().unwrap().to_string();
        assert!(
            problem.contains("is not a NATS server's URL") && !problem.contains("secret"),
            "{url}: {problem}"
        );
    }
}
