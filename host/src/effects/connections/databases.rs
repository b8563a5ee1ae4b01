//! The servers that database clients are told of. One that is told of none stays on this machine.

use super::address::{Endpoint, is_url, of_url};
use crate::effects::Command;
use crate::syntax::options::{Arguments, Grammar, lists};
use crate::text::UNKNOWN;

struct Family {
    programs: &'static str,
    protocol: &'static str,
    host_options: &'static str,
    port_options: &'static str,
    /// Those that take a URL, as the first operand may be too.
    url_options: &'static str,
    /// The other options that take a value, for a program that `options.txt` lacks.
    valued: &'static str,
    host_variables: &'static str,
}

const FAMILIES: [Family; 6] = [
    Family {
        programs: "psql pgcli usql pg_dump pg_dumpall pg_restore pg_isready pg_basebackup pgbench createdb dropdb createuser dropuser vacuumdb reindexdb",
        protocol: "postgres",
        host_options: "-h --host",
        port_options: "-p --port",
        url_options: "-d --dbname --maintenance-db",
        valued: "-U --username -f --file -F --format -t --table -T -n --schema -N -j --jobs -O --owner -E -Z -D --role",
        host_variables: "PGHOST PGHOSTADDR",
    },
    Family {
        programs: "mysql mariadb mycli mysqldump mariadb-dump mysqladmin mariadb-admin mysqlimport mysqlsh",
        protocol: "mysql",
        host_options: "-h --host",
        port_options: "-P --port",
        url_options: "--uri",
        valued: "-u --user -p? -S --socket -w --where -r --result-file",
        host_variables: "MYSQL_HOST",
    },
    Family {
        programs: "redis-cli valkey-cli",
        protocol: "redis",
        host_options: "-h",
        port_options: "-p",
        url_options: "-u",
        valued: "-a --user --pass -n -s -r -i",
        host_variables: "",
    },
    Family {
        programs: "mongosh mongo mongodump mongorestore mongoexport mongoimport",
        protocol: "mongodb",
        host_options: "-h --host",
        port_options: "--port",
        url_options: "--uri",
        valued: "--eval -f --file -u --username -p --password -d --db -c --collection -o --out --authenticationDatabase",
        host_variables: "",
    },
    Family {
        programs: "clickhouse-client clickhouse",
        protocol: "clickhouse",
        host_options: "-h --host",
        port_options: "--port",
        url_options: "",
        valued: "-q --query -u --user --password -d --database",
        host_variables: "",
    },
    Family {
        programs: "sqlcmd",
        protocol: "sqlserver",
        host_options: "-S",
        port_options: "",
        url_options: "",
        valued: "-U -P -d -Q -q -i -o -h",
        host_variables: "SQLCMDSERVER",
    },
];
/// Their first operand is a database, which may be given as a URL.
const WITH_A_DATABASE_FIRST: &str = "psql pgcli usql pg_dump pgbench mycli mysqlsh mongosh mongo mongodump mongoexport";

pub(super) fn reached_by(command: &Command) -> Vec<Endpoint> {
    let Some(family) = FAMILIES.iter().find(|family| lists(family.programs, &command.program)) else {
        return Vec::new();
    };
    let valued = [family.host_options, family.port_options, family.url_options, family.valued].join(" ");
    let given: Arguments =
        Grammar::of(&command.program).unwrap_or(Grammar::of_valued(&valued)).parse(&command.arguments);
    let first = given.operands.first().copied().filter(|_| lists(WITH_A_DATABASE_FIRST, &command.program));
    let mut hosts = Vec::from_iter(given.values(family.host_options));
    let (mut reached, mut may_be_a_url) = (Vec::new(), false);
    for database in given.values(family.url_options).chain(first) {
        may_be_a_url |= database.starts_with(UNKNOWN);
        if is_url(database) || family.protocol == "mongodb" && database.contains('/') && !database.ends_with(".js") {
            reached.extend(of_url(database, family.protocol));
        } else {
            // libpq also takes `host=NAME dbname=NAME`.
            let words = Vec::from_iter(database.split([' ', '=', '\'']).filter(|word| !word.is_empty()));
            hosts.extend(
                words
                    .windows(2)
                    .filter(|pair| database.contains('=') && lists("host hostaddr", pair[0]))
                    .map(|pair| pair[1]),
            );
        }
    }
    if hosts.is_empty() && reached.is_empty() {
        let variables = command.environment.iter().filter(|(name, _)| lists(family.host_variables, name));
        hosts.extend(variables.map(|(_, host)| host.as_str()));
    }
    reached.extend((may_be_a_url && hosts.is_empty()).then(|| Endpoint::unknown(family.protocol)));
    let listed = hosts.into_iter().flat_map(|hosts| match family.protocol {
        // `tcp:HOST\INSTANCE,PORT`
        "sqlserver" => Vec::from_iter(hosts.trim_start_matches("tcp:").split([',', '\\']).next()),
        "mongodb" => hosts.rsplit('/').next().unwrap_or(hosts).split(',').collect(),
        _ => hosts.split(',').collect(),
    });
    // A path is that of a socket.
    let remote = listed.filter(|host| !host.is_empty() && !host.starts_with(['/', '@', '.', '(']));
    reached.extend(remote.map(|host| Endpoint::at(host, family.protocol).on(given.value(family.port_options))));
    reached
}
