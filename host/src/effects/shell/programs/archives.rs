use super::super::invocation::Invocation;
pub fn tar(it: &mut Invocation) {
    it.doubt("it is not analysed");
}
pub fn unzip(it: &mut Invocation) {
    it.doubt("it is not analysed");
}
pub fn zip(it: &mut Invocation) {
    it.doubt("it is not analysed");
}
pub fn other(it: &mut Invocation) {
    it.doubt("it is not analysed");
}
pub fn compress(_: &str, _: &mut Invocation) -> bool {
    false
}
