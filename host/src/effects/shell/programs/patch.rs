use super::super::invocation::Invocation;
pub fn run(it: &mut Invocation) {
    it.doubt("it is not analysed");
}
pub fn agent(it: &mut Invocation) {
    it.doubt("it is not analysed");
}
pub fn git(it: &mut Invocation, _: &str, _: &[String], _: &str) {
    it.doubt("it is not analysed");
}
