use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::Holding::{Credentials, Perhaps, Settings};
use super::*;

/// In a case, «» enclose a secret and ‹› what is in doubt.
fn check(holding: Holding, cases: &[&str]) {
    let mut wrong = Vec::new();
    for case in cases.iter().flat_map(|case| [(*case).to_owned(), format!("\u{FEFF}{case}\n").replace('\n', "\r\n")]) {
        let text = case.replace(['«', '»', '‹', '›'], "");
        let spans = read(&text, holding).spans;
        let level = |at: usize| spans.iter().filter(|span| span.place.contains(&at)).map(|span| span.is_sure).max();
        let (mut got, mut open) = (String::new(), None);
        for (at, c) in text.char_indices().chain([(text.len(), '\0')]) {
            if level(at) != open {
                got.extend(open.map(|is_sure| if is_sure { '»' } else { '›' }));
                open = level(at);
                got.extend(open.map(|is_sure| if is_sure { '«' } else { '‹' }));
            }
            got.extend((at < text.len()).then_some(c));
        }
        wrong.extend((got != case).then(|| format!("wanted {case:?}\n   got {got:?}")));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_block_without_its_last_line_hides_nothing_after_it() {
    for holding in [Settings, Credentials, Perhaps] {
        check(
            holding,
            &[
                "# -----BEGIN CERTIFICATE-----\nAPI_KEY=«made-up»",
                "-----BEGIN PUBLIC KEY-----\nabc\n\nexport API_KEY=«made-up»",
                "-----BEGIN CERTIFICATE-----\nabc\n-----BEGIN EC KEY«-----\nabc\n»-----END EC KEY-----",
                "-----BEGIN EC KEY«-----\nabc»\npassword: «made-up»",
                "-----BEGIN EC KEY«-----\nProc-Type: 4,ENCRYPTED\n\nabc=\n»-----END EC KEY-----",
            ],
        );
    }
}

#[test]
fn a_certificate_that_is_cut_short_changes_nothing_about_later_lines() {
    let secrets = |text: &str, holding| {
        Vec::from_iter(read(text, holding).spans.into_iter().map(|span| text[span.place].to_owned()))
    };
    for holding in [Settings, Credentials, Perhaps] {
        for later in [
            "- token: made-up-4711",
            "{\"token\": \"made-up-4711\"}",
            "// API_KEY=made-up-4711",
            "machine a login b password made-up-4711",
            "token:\n  made-up-4711",
        ] {
            let alone = secrets(later, holding);
            assert!(alone.iter().any(|secret| secret.contains("made-up-4711")), "{later}");
            assert_eq!(secrets(&format!("-----BEGIN CERTIFICATE-----\nabc=\n{later}"), holding), alone);
        }
        let whole =
            "-----BEGIN PGP PUBLIC KEY BLOCK-----\nVersion: 2\n\na+/c==\n=abcd\n-----END PGP PUBLIC KEY BLOCK-----";
        assert!(secrets(whole, holding).is_empty());
    }
}

#[test]
fn an_env_file_holds_secrets_beside_plain_settings() {
    check(
        Settings,
        &[
            "PORT=8080\nAPI_KEY=«made-up-value-1»\nDEBUG=true\nKEY=«1»",
            "export DB_PASSWORD='«two words»' # for staging\nNODE_ENV=production",
            "api_key = \"«a \\\" b»\"\nAPP_NAME=\"My Shop 2000\"\nLOG_LEVEL: debug",
            "DATABASE_URL=postgres://app:«made-up»@db:5432/app\nAPI_URL=https://api.example/v1\nTOKEN_URL=https://a.example",
            "# OLD_TOKEN=«made-up»\n# Get the API key: it is on the dashboard\n# password: «made-up»",
            "TOKEN_TTL=3600\nMAX_TOKENS=4096\nUSE_TOKEN=false\nSSH_KEY=~/.ssh/id_rsa\nMODEL=big-4-20250101",
            "API_KEY=\nTOKEN=your-token-here\nSECRET=${OTHER}\nPASS=<password>\nPUBLIC_KEY=m4D3uP9q7Zr2Lk8Vn5Tb",
            "ODD=‹made-up-value-1›\nCHAT=«https://chat.example/m4D3uP9q7Zr2Lk8Vn5Tb»\nFLAVOURS=new-nav,dark",
            "SIGNING_KEY=\"«one\ntwo»\"\nPORT=1\n«m4D3uP9q7Zr2Lk8Vn5Tb1Xc6=»\n‹stray words›",
            "GREETING=\"never closed\nTOKEN=\"«made-up»\"\nPASSWORD=«[abc»\nHASH_SALT='«$ABC»'",
            "BIND_ADDR=0.0.0.0:8080\nUPSTREAM=cache-1:6379\nPEER=10.0.0.12\nACCESS_TOKEN_EXPIRE_MINUTES=30\nDB_PASS=«a:1234»",
            "# Old line ends\rPORT=8080\rAPI_KEY=«made-up»\rDEBUG=true",
            "BACKUP=\"*/15 2-6 * * 1-5\"\nTOKENIZER=cl100k_base\nSTORE=Server=db,1433;Pooling=true\nGREETING=\"Good\nmorning\"",
            "STORE=Server=db;Password=«made-up»;Pooling=true",
        ],
    );
}

#[test]
fn a_login_is_secret_but_for_its_outline() {
    check(
        Credentials,
        &[
            "[default]\nregion = eu-west-1\naws_secret_access_key = «made/up»",
            "{\"type\":\"service\",\"private_key\":\"«a\\nb»\",\"port\":1,\"db\":{\"main\":\"‹abc›\",\"tokens\":[\"«a»\"]}}",
            "prod:\n  token: |\n    «one»\n  stripe: ‹abc›\n  user: app",
            "-----BEGIN CERTIFICATE-----\nabc\n-----END CERTIFICATE-----",
            "-----BEGIN EC KEY«-----\nabc\n»-----END EC KEY-----",
            "‹machine a login b password ›«made-up»\n‹db:5432:*:app:›«made-up»\n«made-up»",
        ],
    );
}

#[test]
fn other_files_are_harmless_unless_a_value_looks_secret() {
    check(
        Perhaps,
        &[
            "use flake\nexport PATH=$PWD/bin:$PATH\nexport TOKEN=$(pass show a)\nexport REGISTRY_TOKEN=«made-up»",
            "export A=1 B_TOKEN=«made-up»\nalias db='psql postgres://a:«made-up»@db'",
            "registry=https://r.example/\n//r.example/:_authToken=«made-up»\n//s.example/:_authToken=${NPM_TOKEN}",
            "zone_id = \"Z3M3LMP3x4mPl3Ab12\"\nkey = \"prod/state.json\"\nssh_key = \"ssh-rsa AAAA1\"\ndb_password = \"«a»\"",
            "api_keys = [\n  \"«a»\",\n]\nzones = [\"a\"]\npassword = <<EOT\n«b»\nEOT",
            "<server>\n  <id>a</id><password>«made-up»</password>\n  <passphrase>${env.PHRASE}</passphrase>\n</server>",
            "[remote \"origin\"]\n\turl = https://a:«made-up»@code.example/a.git\n[credential]\n\thelper = store",
        ],
    );
}

#[test]
fn short_and_common_values_are_not_sought_elsewhere() {
    for value in ["abc1234", "postgres", "development", "12345678", "Password123!", "dev-secret-key", "minioadmin"] {
        assert!(!values::is_distinctive(value), "{value}");
    }
    for value in ["made-up-value-1", "made-up-value", "x7Kq2LmP", "correct horse battery", "550e8400e29b"] {
        assert!(values::is_distinctive(value), "{value}");
    }
}

fn jumble() -> impl Strategy<Value = String> {
    #[rustfmt::skip]
    let parts = vec![
        "'", "\"", "\\", "\n", "\r", " ", "#", "é", "=", ":", "://", "@", "[", "]", "{", "|", "<<", "-", "TOKEN", "a",
        "export ", "-----BEGIN ", "CERTIFICATE-----", "-----END", "password", "machine ", "$(", ")", ",", "<", ">", "PORT=",
    ];
    prop::collection::vec(prop::sample::select(parts), 0..20).prop_map(|parts| parts.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 5000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_text_is_survived(text in jumble()) {
        for holding in [Settings, Credentials, Perhaps] {
            prop_assert!(read(&text, holding).spans.iter().all(|span| text.get(span.place.clone()).is_some()));
        }
    }

    #[test]
    fn no_earlier_text_hides_a_secret(before in jumble()) {
        for line in [
            "API_KEY=made-up-1",
            "export API_KEY='made-up-1'",
            "api_key: made-up-1",
            "- password = \"made-up-1\"",
            "\"api_key\": \"made-up-1\",",
            "// API_KEY=made-up-1",
            "machine a login b password made-up-1",
        ] {
            let text = format!("{before}\n{line}\n");
            let at = text.rfind("made-up-1").unwrap();
            for holding in [Settings, Credentials] {
                prop_assert!(read(&text, holding).spans.iter().any(|span| span.place.contains(&at)), "{text:?}");
            }
        }
    }
}
